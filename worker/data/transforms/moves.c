// Crops, padding, flips and whatever else copies whole pixels, on the host.
#include "worker/data/transforms/pixels.h"

XL_INLINE void pick(char *to, const char *from, const int64_t *offsets, int64_t count,
                    const char *fill, size_t bytes) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * bytes, offsets[i] < 0 ? fill : from + offsets[i], bytes);
}

void xl_pick_pixels(void *to, const xl_image *from, const int64_t *offsets, int64_t count,
                    const void *fill) {
    const int64_t bytes = xl_pixel_bytes(from);
    if (bytes == 1)
        pick(to, from->pixels, offsets, count, fill, 1);
    else if (bytes == 3)
        pick(to, from->pixels, offsets, count, fill, 3);
    else if (bytes == 4)
        pick(to, from->pixels, offsets, count, fill, 4);
    else if (bytes == 12)
        pick(to, from->pixels, offsets, count, fill, 12);
    else
        pick(to, from->pixels, offsets, count, fill, bytes);
}

typedef struct {
    int32_t begin, end;
} run;

static run longest_run(const int32_t *places, int32_t count) {
    run longest = {0, 0};
    for (int32_t begin = 0, end = 1; begin < count; begin = end++) {
        while (end < count && places[begin] >= 0 && places[end] == places[end - 1] + 1)
            end++;
        if (places[begin] >= 0 && end - begin > longest.end - longest.begin)
            longest = (run){begin, end};
    }
    return longest;
}

xl_image xl_pick_grid(xl_image_pool *pool, const xl_image *image, const int32_t *const places[2],
                      const int32_t counts[2], const void *fill) {
    const xl_image result = xl_new_image(pool, image->dtype, image->channels, counts[0], counts[1]);
    const int64_t bytes = xl_pixel_bytes(image);
    int64_t *offsets = XL_POOL_ARRAY(pool, int64_t, 2 * (int64_t)result.width);
    int64_t *nowhere = offsets + result.width;
    for (int x = 0; x < result.width; x++) {
        offsets[x] = places[1][x] * bytes;
        nowhere[x] = -1;
    }
    const run whole = longest_run(places[1], result.width);
    for (int y = 0; y < result.height; y++) {
        char *to = xl_image_line(&result, y);
        if (y && places[0][y] == places[0][y - 1]) {
            memcpy(to, to - result.stride, result.stride);
        } else if (places[0][y] < 0) {
            xl_pick_pixels(to, image, nowhere, result.width, fill);
        } else {
            const xl_image line = xl_image_view(*image, (xl_box){places[0][y], 0, 1, image->width});
            xl_pick_pixels(to, &line, offsets, whole.begin, fill);
            if (whole.end)
                memcpy(to + whole.begin * bytes, (char *)line.pixels + offsets[whole.begin],
                       (whole.end - whole.begin) * bytes);
            xl_pick_pixels(to + whole.end * bytes, &line, offsets + whole.end,
                           result.width - whole.end, fill);
        }
    }
    return result;
}

xl_image xl_paste_image(xl_image_pool *pool, const xl_image *image, const xl_image *patch,
                        xl_box box) {
    const xl_image result =
        xl_new_image(pool, image->dtype, image->channels, image->height, image->width);
    const xl_image place = xl_image_view(result, box);
    xl_copy_image(image, &result);
    xl_copy_image(patch, &place);
    return result;
}

bool xl_move_is_box(const xl_placed_move *move, int32_t height, int32_t width, xl_box *box) {
    *box = (xl_box){move->first[0], move->first[1], move->outputs[0], move->outputs[1]};
    return !move->flipped[0] && !move->flipped[1] && box->top >= 0 && box->left >= 0 &&
           box->height <= height - box->top && box->width <= width - box->left;
}

static xl_image move_image(xl_image_pool *pool, const xl_image *image, const xl_placed_move *move,
                           const float *fill) {
    xl_box box;
    if (xl_move_is_box(move, image->height, image->width, &box))
        return xl_image_view(*image, box);
    const int32_t *places[2];
    for (int axis = 0; axis < 2; axis++) {
        const int32_t count = move->outputs[axis];
        int32_t *shown = XL_POOL_ARRAY(pool, int32_t, count);
        for (int32_t i = 0; i < count; i++)
            shown[move->flipped[axis] ? count - 1 - i : i] = (int32_t)xl_place_inside(
                move->edge, (int64_t)move->first[axis] + i, axis ? image->width : image->height);
        places[axis] = shown;
    }
    return xl_pick_grid(pool, image, places, move->outputs, xl_make_pixel(pool, image, fill));
}

void xl_move_sample(xl_host_sample *sample, const xl_placed_move *move, const float *fill) {
    sample->image = move_image(sample->pool, &sample->image, move, fill);
    if (sample->target.pixels)
        sample->target = move_image(sample->pool, &sample->target, move, NULL);
}
