// One thread's item of a Winograd convolution. Compiled once for each instruction set.
//
// With d a patch of the source and g a filter, the result's patch is A'[(G g G') * (B' d B)]A. The
// sum over channels of each of the 16 points in the brackets is a matrix product.
#include "worker/device/cpu/small_matrices.h"

#include "worker/device/cpu/winograd.h"
#include "worker/device/kernels/helpers.h"

enum { POINTS = XL_WINOGRAD_POINTS, TAPS = 9 };

typedef struct {
    int rows, columns;
    float entries[4][4];
} transform;

static const transform of_source = {
    4, 4, {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}};
static const transform of_filter = {
    4, 3, {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}};
static const transform of_result = {4, 2, {{1, 0}, {1, 1}, {1, -1}, {0, -1}}};

// to = (matrix from)', for `count` columns. Everything but the packs is a constant, and folds away.
XL_INLINE void transform_columns(const transform *matrix, bool back, int count, const xl_pack *from,
                                 xl_pack *to) {
    const int rows = back ? matrix->columns : matrix->rows;
    const int depth = back ? matrix->rows : matrix->columns;
#pragma GCC unroll 16
    for (int i = 0; i < count * rows; i++) {
        xl_pack sum = xl_splat(-0.0F);
#pragma GCC unroll 4
        for (int k = 0; k < depth; k++) {
            const float entry = back ? matrix->entries[k][i % rows] : matrix->entries[i % rows][k];
            if (entry != 0)
                sum += entry * from[k * count + i / rows];
        }
        to[i] = sum;
    }
}

XL_INLINE void store_points(const transform *matrix, const xl_pack *values, float *to,
                            int64_t plane) {
    xl_pack half[POINTS];
    xl_pack points[POINTS];
    transform_columns(matrix, false, matrix->columns, values, half);
    transform_columns(matrix, false, matrix->rows, half, points);
#pragma GCC unroll 16
    for (int i = 0; i < POINTS; i++)
        *(xl_pack *)(to + i * plane) = points[i];
}

XL_INLINE void load_points(const transform *matrix, const float *from, int64_t plane,
                           xl_pack *values) {
    xl_pack points[POINTS];
    xl_pack half[POINTS];
#pragma GCC unroll 16
    for (int i = 0; i < POINTS; i++)
        points[i] = *(const xl_pack *)(from + i * plane);
    transform_columns(matrix, true, matrix->rows, points, half);
    transform_columns(matrix, true, matrix->columns, half, values);
}

// Neighbouring channels or patches.
typedef struct {
    int64_t first, count;
} range;

static range band_of(const xl_winograd_image *image, int64_t band) {
    const int64_t first = band * image->band_width;
    return (range){first, xl_min(image->band_width, image->channels - first)};
}

// The band's place in each pixel of a patch, or `outside` for those beyond the image's edge.
XL_INLINE void find_pixels(const xl_winograd *plan, const xl_winograd_image *image, int side,
                           int64_t patch, range band, float *outside, float **pixels) {
    const int64_t line = xl_divide(patch, plan->across);
    const int64_t sample = xl_divide(line, plan->down);
    const int64_t top = 2 * (line - sample * plan->down.value) - (side > 2 ? plan->pad_top : 0);
    const int64_t left = 2 * (patch - line * plan->across.value) - (side > 2 ? plan->pad_left : 0);
    const int64_t corner = (sample * image->height + top) * image->width + left;
#pragma GCC unroll 16
    for (int i = 0; i < side * side; i++) {
        const bool inside = (uint64_t)(top + i / side) < (uint64_t)image->height &&
                            (uint64_t)(left + i % side) < (uint64_t)image->width;
        const int64_t pixel = corner + i / side * image->width + i % side;
        pixels[i] = inside ? image->data + pixel * image->channels + band.first : outside;
    }
}

// to[points, patches, band]
XL_INLINE void read_patches(const xl_winograd *plan, xl_winograd_image image,
                            const transform *matrix, range patches, range band, float *to) {
    static float zeros[XL_WINOGRAD_CHANNELS];
    const int side = matrix->columns;
    for (int64_t patch = 0; patch < patches.count; patch++) {
        float *pixels[POINTS];
        find_pixels(plan, &image, side, patches.first + patch, band, zeros, pixels);
        XL_FOR_COLUMNS (span, (xl_tile){.column_end = band.count}) {
            xl_pack values[POINTS];
#pragma GCC unroll 16
            for (int i = 0; i < side * side; i++)
                values[i] = xl_load(XL_F32, pixels[i], 0, span);
            store_points(matrix, values, to + patch * image.band_width + span.first, image.plane);
        }
    }
}

static void read_source(const xl_winograd *plan, range patches, range band, float *to) {
    read_patches(plan, plan->source, &of_source, patches, band, to);
}

static void write_result(const xl_winograd *plan, range patches, range band, const float *from) {
    const xl_winograd_image image = plan->result;
    const xl_epilogue epilogue = plan->args->epilogue;
    float discarded[XL_WINOGRAD_CHANNELS];
    for (int64_t patch = 0; patch < patches.count; patch++) {
        float *pixels[4];
        find_pixels(plan, &image, 2, patches.first + patch, band, discarded, pixels);
        XL_FOR_COLUMNS (span, (xl_tile){.column_end = band.count}) {
            xl_pack values[4];
            load_points(&of_result, from + patch * image.band_width + span.first, image.plane,
                        values);
            const xl_pack bias =
                epilogue.bias ? xl_load(XL_F32, epilogue.bias, band.first, span) : xl_splat(0);
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++)
                xl_store(XL_F32, pixels[i], 0, span,
                         epilogue.relu ? xl_relu(values[i] + bias) : values[i] + bias);
        }
    }
}

// taps[tap][source channel], with a lane for each of the result's channels.
XL_INLINE void read_taps(const xl_winograd *plan, range sources, range results,
                         xl_pack taps[TAPS][XL_LANES]) {
    const bool backward = plan->args->role == XL_WRITES_INPUT;
    const range outputs = backward ? sources : results;
    const range inputs = backward ? results : sources;
    const int64_t channels = plan->args->shape.in_channels;
    for (int tap = 0; tap < TAPS; tap++) {
        const xl_window window = {XL_F32,
                                  plan->args->weight,
                                  (outputs.first * TAPS + tap) * channels + inputs.first,
                                  TAPS * channels,
                                  outputs.count,
                                  inputs.count};
        if (backward) // with the filter turned round
            xl_read_window(window, (xl_small_matrix){(float *)taps[TAPS - 1 - tap], XL_LANES});
        else
            xl_read_window_transposed(window, (xl_small_matrix){(float *)taps[tap], XL_LANES});
    }
}

// to[points, sources, results]
static void read_filters(const xl_winograd *plan, range sources, range results, float *to) {
    const int64_t plane = plan->filter_plane;
    XL_FOR_COLUMNS (across, (xl_tile){.column_end = results.count})
        XL_FOR_COLUMNS (down, (xl_tile){.column_end = sources.count}) {
            xl_pack taps[TAPS][XL_LANES];
            read_taps(plan, (range){sources.first + down.first, down.count},
                      (range){results.first + across.first, across.count}, taps);
            for (int row = 0; row < down.count; row++) {
                xl_pack filter[TAPS];
                for (int tap = 0; tap < TAPS; tap++)
                    filter[tap] = taps[tap][row];
                store_points(&of_filter, filter,
                             to + (down.first + row) * plan->result.band_width + across.first,
                             plane);
            }
        }
}

// from[points, results, sources]
static void write_filters(const xl_winograd *plan, range sources, range results, const float *from,
                          float *weight) {
    const int64_t channels = plan->source.channels;
    for (int64_t row = 0; row < results.count; row++)
        XL_FOR_COLUMNS (span, (xl_tile){.column_end = sources.count}) {
            xl_pack filter[TAPS];
            load_points(&of_filter, from + row * plan->source.band_width + span.first,
                        plan->filter_plane, filter);
#pragma GCC unroll 9
            for (int tap = 0; tap < TAPS; tap++)
                xl_store(XL_F32, weight,
                         ((results.first + row) * TAPS + tap) * channels + sources.first, span,
                         filter[tap]);
        }
}

typedef struct {
    range patches, results;
    xl_small_matrix source, result; // the first of the points
    float *filters;
} item_work;

static range block_from(range patches, int64_t done) {
    return (range){patches.first + done, xl_min(XL_WINOGRAD_PATCHES, patches.count - done)};
}

static void multiply_points(xl_small_product product, int64_t a_plane, int64_t b_plane,
                            int64_t c_plane) {
    for (int point = 0; point < POINTS; point++) {
        xl_multiply_small(product);
        product.a.data += a_plane;
        product.b.data += b_plane;
        product.c.data += c_plane;
    }
}

static void convolve(const xl_winograd *plan, item_work work) {
    for (int64_t done = 0; done < work.patches.count; done += XL_WINOGRAD_PATCHES) {
        const range block = block_from(work.patches, done);
        for (int64_t band = 0; band < plan->source.bands; band++) {
            const range sources = band_of(&plan->source, band);
            const bool reused = work.patches.count > XL_WINOGRAD_PATCHES;
            const xl_small_matrix filters = {work.filters +
                                                 (reused ? band : 0) * POINTS * plan->filter_plane,
                                             work.result.pitch};
            if (done == 0)
                read_filters(plan, sources, work.results, filters.data);
            read_source(plan, block, sources, work.source.data);
            multiply_points((xl_small_product){work.source, filters, work.result, block.count,
                                               work.results.count, sources.count,
                                               .accumulate = band > 0},
                            plan->source.plane, plan->filter_plane, plan->result.plane);
        }
        write_result(plan, block, work.results, work.result.data);
    }
}

static void sum_filter_gradients(const xl_winograd *plan, item_work work, range sources,
                                 float *gradient) {
    const xl_small_matrix sums = {work.filters, work.source.pitch};
    for (int64_t done = 0; done < work.patches.count; done += XL_WINOGRAD_PATCHES) {
        const range block = block_from(work.patches, done);
        read_source(plan, block, sources, work.source.data);
        read_patches(plan, plan->result, &of_result, block, work.results, work.result.data);
        multiply_points((xl_small_product){work.result, work.source, sums, work.results.count,
                                           sources.count, block.count, .transpose_a = true,
                                           .accumulate = done > 0},
                        plan->result.plane, plan->source.plane, plan->filter_plane);
    }
    write_filters(plan, sources, work.results, work.filters, gradient);
}

xl_winograd_kernel XL_WINOGRAD_FOR(XL_INSTRUCTION_SET);

void XL_WINOGRAD_FOR(XL_INSTRUCTION_SET)(const xl_winograd *plan, int64_t item, float *addends,
                                         float *memory) {
    const int64_t run = item % plan->runs;
    const int64_t bands = item / plan->runs;
    const int64_t first = plan->patches * run / plan->runs;
    float *result = memory + POINTS * plan->source.plane;
    const item_work work = {{first, plan->patches * (run + 1) / plan->runs - first},
                            band_of(&plan->result, bands % plan->result.bands),
                            {memory, plan->source.band_width},
                            {result, plan->result.band_width},
                            result + POINTS * plan->result.plane};
    if (plan->args->role != XL_WRITES_WEIGHT)
        convolve(plan, work);
    else
        sum_filter_gradients(plan, work, band_of(&plan->source, bands / plan->result.bands),
                             run ? addends + (run - 1) * plan->weight_floats : plan->args->weight);
}
