// Affine, perspective and elastic warps, sampled as PyTorch's grid_sample does.
#include "worker/data/transforms/pixels.h"

static double radians(double degrees) {
    return degrees * (M_PI / 180);
}

// From the output to the source, both in pixels from their middles.
static void invert_affine(xl_affine affine, float matrix[2][3]) {
    const double turn = radians(affine.angle);
    const double slant = tan(radians(affine.shear[0]));
    const double tilt = radians(affine.shear[1]);
    const double a = cos(turn - tilt) / cos(tilt);
    const double c = sin(turn - tilt) / cos(tilt);
    const double inverse[2][2] = {{cos(turn) - c * slant, a * slant + sin(turn)}, {-c, a}};
    for (int row = 0; row < 2; row++) {
        double offset = affine.centre[row];
        for (int column = 0; column < 2; column++) {
            const double entry = inverse[row][column] / affine.scale;
            matrix[row][column] = (float)entry;
            offset -= entry * (affine.centre[column] + affine.shift[column]);
        }
        matrix[row][2] = (float)offset;
    }
}

static xl_warp centred_warp(const xl_image *image, float matrix[2][3], int32_t height,
                            int32_t width) {
    xl_warp warp = {height, width, {(float)(1 - width) / 2, (float)(1 - height) / 2}};
    for (int column = 0; column < 3; column++) {
        warp.matrix[0][column] = matrix[0][column] / ((float)image->width / 2);
        warp.matrix[1][column] = matrix[1][column] / ((float)image->height / 2);
    }
    return warp;
}

xl_warp xl_affine_warp(const xl_image *image, xl_affine affine) {
    float matrix[2][3];
    invert_affine(affine, matrix);
    return centred_warp(image, matrix, image->height, image->width);
}

// How many pixels the corners span, ignoring an excess below 1e-4.
static int32_t expanded_size(const xl_image *image, const float row[3], int32_t size) {
    const float reach =
        fabsf(row[0]) * ((float)image->width / 2) + fabsf(row[1]) * ((float)image->height / 2);
    const float high = truncf((reach + row[2] + (float)size / 2) * 1e4F) * 1e-4F;
    const float low = truncf((row[2] - reach + (float)size / 2) * 1e4F) * 1e-4F;
    return (int32_t)xl_clamp(ceilf(high) - floorf(low), 1, 0x1p30F);
}

xl_warp xl_rotation_warp(const xl_image *image, double angle, const double *centre, bool expand,
                         bool bilinear) {
    angle -= 360 * floor(angle / 360);
    xl_affine affine = {.angle = -angle, .scale = 1};
    for (int i = 0; i < 2 && centre; i++)
        affine.centre[i] = centre[i] - (i ? image->height : image->width) / 2.0;
    float matrix[2][3];
    invert_affine(affine, matrix);
    if (!centre && fmod(angle, 180) == 0)
        return centred_warp(image, matrix, image->height, image->width);
    if (!centre && fmod(angle, 90) == 0 && (expand || image->height == image->width))
        return centred_warp(image, matrix, image->width, image->height);
    xl_warp warp = centred_warp(
        image, matrix, expand ? expanded_size(image, matrix[1], image->height) : image->height,
        expand ? expanded_size(image, matrix[0], image->width) : image->width);
    warp.bilinear = bilinear;
    return warp;
}

XL_INLINE float row_times(const float row[3], float x, float y) {
    return x * row[0] + y * row[1] + row[2];
}

// Where line y of the output lies along one axis of the source, in pixels. A place far outside, or
// one that is not a number, becomes one just outside.
XL_VECTORISED static void find_places(const xl_warp warp, int64_t y, int axis, int32_t size,
                                      float *restrict places) {
    const float down = warp.origin[1] + (float)y;
    for (int32_t x = 0; x < warp.width; x++)
        places[x] = row_times(warp.matrix[axis], warp.origin[0] + (float)x, down);
    for (int32_t x = 0; x < warp.width && warp.matrix[2][2] != 0; x++)
        places[x] = places[x] / row_times(warp.matrix[2], warp.origin[0] + (float)x, down) - 1;
    for (int32_t x = 0; x < warp.width && warp.shifts[axis]; x++)
        places[x] += warp.shifts[axis][y * warp.width + x];
    for (int32_t x = 0; x < warp.width; x++) {
        const float place = fmaf(places[x] + 1, (float)size / 2, -0.5F);
        places[x] = xl_clamp(place > -2 ? place : -2, -2, (float)size + 1);
    }
}

XL_VECTORISED static void round_places(const xl_image image, const float *across, const float *down,
                                       int64_t *restrict offsets, int32_t count) {
    const int64_t bytes = xl_pixel_bytes(&image);
    for (int32_t i = 0; i < count; i++) {
        const uint32_t x = (int32_t)rintf(across[i]);
        const uint32_t y = (int32_t)rintf(down[i]);
        const bool inside = (x < (uint32_t)image.width) & (y < (uint32_t)image.height);
        offsets[i] = inside ? y * image.stride + x * bytes : -1;
    }
}

// Pixels outside count as zeros, and the result then fades into the fill by their share.
XL_INLINE void blend_pixel(const xl_image *image, float across, float down, const float *fill,
                           float *restrict result, int64_t channels, bool bytes) {
    const int32_t left = (int32_t)floorf(across);
    const int32_t top = (int32_t)floorf(down);
    const float east = across - floorf(across);
    const float south = down - floorf(down);
    float weights[] = {(1 - south) * (1 - east), (1 - south) * east, south * (1 - east),
                       south * east};
    const bool inside = left >= 0 && top >= 0 && left + 1 < image->width && top + 1 < image->height;
    const char *corners[4];
    float share = 0;
    for (int corner = 0; corner < 4; corner++) {
        uint32_t x = left + corner % 2;
        uint32_t y = top + corner / 2;
        if (!inside && (x >= (uint32_t)image->width || y >= (uint32_t)image->height)) {
            weights[corner] = 0;
            x = y = 0;
        }
        corners[corner] = (const char *)image->pixels + y * image->stride +
                          x * channels * (bytes ? 1 : sizeof(float));
        share += weights[corner];
    }
    for (int64_t c = 0; c < channels; c++) {
        float sum = 0;
        for (int corner = 0; corner < 4; corner++)
            sum = fmaf(bytes ? (float)((const uint8_t *)corners[corner])[c]
                             : ((const float *)corners[corner])[c],
                       weights[corner], sum);
        result[c] = fill ? (sum - fill[c]) * share + fill[c] : sum;
    }
}

XL_INLINE void blend_pixels(const xl_image *image, const float *across, const float *down,
                            const float *fill, float *line, int32_t count, int64_t channels,
                            bool bytes) {
    for (int32_t i = 0; i < count; i++)
        blend_pixel(image, across[i], down[i], fill, line + i * channels, channels, bytes);
}

XL_VECTORISED static void blend_line(const xl_image image, const float *across, const float *down,
                                     const float *fill, float *line, int32_t count) {
    if (image.dtype == XL_U8 && image.channels == 3)
        blend_pixels(&image, across, down, fill, line, count, 3, true);
    else if (image.dtype == XL_U8)
        blend_pixels(&image, across, down, fill, line, count, image.channels, true);
    else
        blend_pixels(&image, across, down, fill, line, count, image.channels, false);
}

static xl_image warp_image(xl_image_pool *pool, const xl_image *image, const xl_warp *warp,
                           bool bilinear, const float *fill) {
    const xl_image result =
        xl_new_image(pool, image->dtype, image->channels, warp->height, warp->width);
    float *across = XL_POOL_ARRAY(pool, float, 2 * (int64_t)warp->width + xl_line_values(&result));
    float *down = across + warp->width;
    float *line = down + warp->width;
    int64_t *offsets = XL_POOL_ARRAY(pool, int64_t, warp->width);
    const void *outside = xl_make_pixel(pool, image, fill);
    for (int y = 0; y < warp->height; y++) {
        find_places(*warp, y, 0, image->width, across);
        find_places(*warp, y, 1, image->height, down);
        if (bilinear) {
            blend_line(*image, across, down, fill, line, warp->width);
            xl_store_line(&result, y, line, true);
        } else {
            round_places(*image, across, down, offsets, warp->width);
            xl_pick_pixels(xl_image_line(&result, y), image, offsets, warp->width, outside);
        }
    }
    return result;
}

void xl_warp_sample(xl_host_sample *sample, const xl_warp *warp) {
    sample->image = warp_image(sample->pool, &sample->image, warp, warp->bilinear, warp->fill);
    if (sample->target.pixels)
        sample->target = warp_image(sample->pool, &sample->target, warp,
                                    warp->bilinear && sample->target.dtype == XL_F32, NULL);
}
