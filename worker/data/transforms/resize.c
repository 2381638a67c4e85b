// Resizes as PyTorch does on the CPU: across and then down, rounding bytes after each pass.
#include "worker/data/transforms/pixels.h"
#include "worker/data/transforms/resize_bytes.h"

// In the pixels of the image that is read.
typedef struct {
    double begin, length; // of the box
    int32_t low, end;     // what lies outside counts as beyond the border
    int32_t outputs;
    int32_t first, count; // of the outputs in the window
} span;

static span span_of(const xl_cut *cut, int axis, double scale, int32_t origin) {
    const double begin = (axis ? cut->box.left : cut->box.top) * scale - origin;
    const double length = (axis ? cut->box.width : cut->box.height) * scale;
    return (span){begin,
                  length,
                  (int32_t)floor(begin),
                  (int32_t)ceil(begin + length),
                  axis ? cut->width : cut->height,
                  axis ? cut->window.left : cut->window.top,
                  axis ? cut->window.width : cut->window.height};
}

static double stretch_of(const xl_cut *cut, const span *along) {
    return cut->antialias ? fmax(along->length / along->outputs, 1) : 1;
}

static double radius_of(const xl_cut *cut, const span *along) {
    const int lobes = cut->resampling == XL_LANCZOS ? 3 : 1 + (cut->resampling == XL_BICUBIC);
    return lobes * stretch_of(cut, along);
}

xl_box xl_cut_reach(const xl_cut *cut) {
    int32_t low[2];
    int32_t end[2];
    for (int axis = 0; axis < 2; axis++) {
        const span along = span_of(cut, axis, 1, 0);
        const double step = along.length / along.outputs;
        const double margin = radius_of(cut, &along) + 1;
        low[axis] = (int32_t)fmax(along.begin + step * along.first - margin, along.low);
        end[axis] =
            (int32_t)fmin(along.begin + step * (along.first + along.count) + margin + 1, along.end);
    }
    return (xl_box){low[0], low[1], end[0] - low[0], end[1] - low[1]};
}

static double sinc(double x) {
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

XL_INLINE double filter_at(const xl_cut *cut, double x) {
    x = fabs(x);
    if (cut->resampling == XL_BILINEAR)
        return x < 1 ? 1 - x : 0;
    if (cut->resampling == XL_LANCZOS)
        return x < 3 ? sinc(x) * sinc(x / 3) : 0;
    const double a = cut->antialias ? -0.5 : -0.75;
    if (x < 1)
        return ((a + 2) * x - (a + 3)) * x * x + 1;
    return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

typedef struct {
    int32_t *firsts, *counts;
    double *weights; // [outputs, stride]
    int64_t stride;
    double largest;
} exact_taps;

// With antialiasing, taps beyond the border are dropped. Without, they repeat the border's pixel.
XL_VECTORISED static void weigh_taps(const xl_cut *cut, const span *along, exact_taps *taps) {
    const double step = along->length / along->outputs;
    const double radius = radius_of(cut, along);
    const double squeeze = 1 / stretch_of(cut, along);
    const int64_t corner = (int64_t)floor(along->begin);
    const int64_t low = along->low - corner;
    const int64_t last = along->end - 1 - corner;
    for (int32_t i = 0; i < along->outputs; i++) {
        const double centre = along->begin - (double)corner + step * (i + 0.5);
        const int64_t begin = (int64_t)floor(centre - radius + 0.5);
        const int64_t end = (int64_t)floor(centre + radius + 0.5);
        const int64_t first = xl_min(xl_max(begin, low), last);
        const int64_t count = xl_max(xl_min(end, last + 1) - first, 1);
        double *weights = taps->weights + i * taps->stride;
        double total = 0;
        for (int64_t at = cut->antialias ? first : begin;
             at < (cut->antialias ? first + count : end); at++) {
            const double weight = filter_at(cut, ((double)at - centre + 0.5) * squeeze);
            weights[xl_min(xl_max(at - first, 0), count - 1)] += weight;
            total += weight;
        }
        for (int64_t tap = 0; tap < count && total != 0; tap++) {
            weights[tap] /= total;
            taps->largest = weights[tap] > taps->largest ? weights[tap] : taps->largest;
        }
        taps->firsts[i] = (int32_t)(first + corner);
        taps->counts[i] = (int32_t)count;
    }
}

// The precision depends on the outputs outside the window too, so that the window changes no bit.
static xl_taps make_taps(xl_image_pool *pool, const xl_cut *cut, const span *along, bool bytes) {
    exact_taps exact = {.firsts = XL_POOL_ARRAY(pool, int32_t, 2 * (int64_t)along->outputs),
                        .stride =
                            xl_round_up((int64_t)(2 * radius_of(cut, along)) + 2, XL_TAP_GROUP)};
    exact.counts = exact.firsts + along->outputs;
    const size_t size = sizeof(double) * exact.stride * along->outputs;
    exact.weights = memset(xl_pool_take(pool, size), 0, size);
    weigh_taps(cut, along, &exact);
    xl_taps taps = {along->count, 0, exact.firsts + along->first, exact.counts + along->first};
    for (int32_t i = 0; i < taps.outputs; i++)
        taps.width = (int32_t)xl_max(taps.width, xl_round_up(taps.counts[i], XL_TAP_GROUP));
    while (taps.precision < 22 && 0.5 + exact.largest * (2 << taps.precision) < 1 << 15)
        taps.precision++;
    void *table = XL_POOL_ARRAY(pool, float, (int64_t)taps.outputs *taps.width);
    taps.fixed = table;
    taps.weights = table;
    for (int64_t i = 0; i < taps.outputs; i++)
        for (int64_t tap = 0; tap < taps.width; tap++) {
            const double weight = exact.weights[(along->first + i) * exact.stride + tap];
            if (bytes)
                ((int16_t *)table)[i * taps.width + tap] =
                    (int16_t)(weight * (1 << taps.precision) + copysign(0.5, weight));
            else
                ((float *)table)[i * taps.width + tap] = (float)weight;
        }
    return taps;
}

XL_INLINE void across_line(const float *from, float *restrict to, const xl_taps *taps,
                           int64_t channels, int group) {
    for (int64_t x = 0; x < taps->outputs; x++)
        for (int64_t first = 0; first < channels; first += group) {
            const float *inputs = from + taps->firsts[x] * channels + first;
            float sums[3] = {0};
            for (int64_t tap = 0; tap < taps->counts[x]; tap++)
                for (int c = 0; c < group; c++)
                    sums[c] = fmaf(taps->weights[x * taps->width + tap], inputs[tap * channels + c],
                                   sums[c]);
            for (int c = 0; c < group; c++)
                to[x * channels + first + c] = sums[c];
        }
}

XL_VECTORISED static void floats_across(const xl_image *from, const xl_image *to,
                                        const xl_taps *taps) {
    for (int y = 0; y < to->height; y++)
        if (to->channels == 3)
            across_line(xl_image_line(from, y), xl_image_line(to, y), taps, 3, 3);
        else
            across_line(xl_image_line(from, y), xl_image_line(to, y), taps, to->channels, 1);
}

static void floats_down(xl_image_pool *pool, const xl_image *from, int32_t top, const xl_image *to,
                        const xl_taps *taps) {
    const float **lines = XL_POOL_ARRAY(pool, const float *, taps->width);
    for (int64_t y = 0; y < to->height; y++) {
        for (int tap = 0; tap < taps->counts[y]; tap++)
            lines[tap] = xl_image_line(from, taps->firsts[y] - top + tap);
        xl_weigh_lines(xl_image_line(to, y), lines, taps->weights + y * taps->width,
                       taps->counts[y], xl_line_values(to));
    }
}

static xl_image interpolate(xl_image_pool *pool, const xl_image *image, const xl_cut *cut,
                            const span spans[2]) {
    const bool bytes = image->dtype == XL_U8;
    const xl_taps down = make_taps(pool, cut, &spans[0], bytes);
    const xl_taps across = make_taps(pool, cut, &spans[1], bytes);
    const int32_t top = down.firsts[0];
    const int32_t lines = down.firsts[down.outputs - 1] + down.counts[down.outputs - 1] - top;
    const xl_image wide = xl_image_view(*image, (xl_box){top, 0, lines, image->width});
    const xl_image tall = xl_new_image(pool, image->dtype, image->channels, lines, across.outputs);
    const xl_image result =
        xl_new_image(pool, image->dtype, image->channels, down.outputs, across.outputs);
    if (bytes) {
        xl_resize_bytes_across(&wide, &tall, &across);
        xl_resize_bytes_down(&tall, top, &result, &down);
    } else {
        floats_across(&wide, &tall, &across);
        floats_down(pool, &tall, top, &result, &down);
    }
    return result;
}

static xl_image pick_nearest(xl_image_pool *pool, const xl_image *image, const xl_cut *cut,
                             const span spans[2]) {
    const int32_t *places[2];
    for (int axis = 0; axis < 2; axis++) {
        const span *along = &spans[axis];
        const float step = (float)along->length / (float)along->outputs;
        const float offset = cut->resampling == XL_NEAREST_EXACT ? 0.5F : 0;
        int32_t *shown = XL_POOL_ARRAY(pool, int32_t, along->count);
        for (int32_t i = 0; i < along->count; i++) {
            const double place = along->begin + ((float)(along->first + i) + offset) * step;
            shown[i] = (int32_t)xl_min(xl_max((int64_t)place, along->low), along->end - 1);
        }
        places[axis] = shown;
    }
    return xl_pick_grid(pool, image, places, (int32_t[]){spans[0].count, spans[1].count}, NULL);
}

xl_image xl_cut_image(xl_image_pool *pool, const xl_image *image, const xl_cut *cut, double scale,
                      int32_t top, int32_t left) {
    span spans[] = {span_of(cut, 0, scale, top), span_of(cut, 1, scale, left)};
    if (scale == 1 && cut->height == cut->box.height && cut->width == cut->box.width)
        return xl_image_view(*image,
                             (xl_box){spans[0].low + spans[0].first, spans[1].low + spans[1].first,
                                      spans[0].count, spans[1].count});
    // A scaled decoder rounds the region in its own way.
    for (int axis = 0; axis < 2 && scale != 1; axis++) {
        span *along = &spans[axis];
        along->end = (int32_t)xl_max(xl_min(along->end, axis ? image->width : image->height), 1);
        along->low = (int32_t)xl_min(xl_max(along->low, 0), along->end - 1);
    }
    if (cut->resampling == XL_NEAREST || cut->resampling == XL_NEAREST_EXACT)
        return pick_nearest(pool, image, cut, spans);
    return interpolate(pool, image, cut, spans);
}
