// Lines of an image as floats, and sums of them.
#include "worker/data/transforms/pixels.h"

XL_VECTORISED static void widen(float *restrict values, const uint8_t *restrict bytes,
                                int64_t count) {
    for (int64_t i = 0; i < count; i++)
        values[i] = bytes[i];
}

XL_VECTORISED static void narrow(uint8_t *restrict bytes, const float *restrict values,
                                 int64_t count, bool rounds) {
    for (int64_t i = 0; i < count; i++) {
        const float value = rounds ? rintf(values[i]) : values[i];
        bytes[i] = (uint8_t)(int32_t)xl_clamp(value, 0, 255);
    }
}

XL_VECTORISED static void multiply(float *values, int64_t count, float factor) {
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

XL_VECTORISED static void add_multiple(float *restrict sum, const float *restrict values,
                                       int64_t count, float factor) {
    for (int64_t i = 0; i < count; i++)
        sum[i] += factor * values[i];
}

void xl_load_line(const xl_image *image, int64_t line, float *values) {
    if (image->dtype == XL_U8)
        widen(values, xl_image_line(image, line), xl_line_values(image));
    else
        memcpy(values, xl_image_line(image, line), sizeof *values * xl_line_values(image));
}

void xl_store_line(const xl_image *image, int64_t line, const float *values, bool rounds) {
    if (image->dtype == XL_U8)
        narrow(xl_image_line(image, line), values, xl_line_values(image), rounds);
    else
        memcpy(xl_image_line(image, line), values, sizeof *values * xl_line_values(image));
}

xl_image xl_convert_image(xl_image_pool *pool, const xl_image *image, xl_dtype dtype,
                          float factor) {
    const xl_image result = xl_new_image(pool, dtype, image->channels, image->height, image->width);
    float *spare = XL_POOL_ARRAY(pool, float, xl_line_values(image));
    for (int y = 0; y < image->height; y++) {
        float *values = dtype == XL_F32 ? xl_image_line(&result, y) : spare;
        xl_load_line(image, y, values);
        multiply(values, xl_line_values(image), factor);
        if (dtype != XL_F32)
            xl_store_line(&result, y, values, false);
    }
    return result;
}

xl_image xl_image_as_floats(xl_image_pool *pool, xl_image image) {
    return image.dtype == XL_F32 ? image : xl_convert_image(pool, &image, XL_F32, 1.0F / 255);
}

// The factor gives each byte an equal share of 0..1.
xl_image xl_image_as_bytes(xl_image_pool *pool, xl_image image) {
    return image.dtype == XL_U8 ? image : xl_convert_image(pool, &image, XL_U8, 255.999F);
}

void xl_add_weighted(const xl_image *sum, const xl_image *image, float weight) {
    enum { PART = 1024 };
    const int64_t count = xl_line_values(image);
    for (int y = 0; y < image->height; y++) {
        float *sums = xl_image_line(sum, y);
        if (image->dtype == XL_F32)
            add_multiple(sums, xl_image_line(image, y), count, weight);
        for (int64_t done = 0; image->dtype == XL_U8 && done < count; done += PART) {
            float values[PART];
            widen(values, (const uint8_t *)xl_image_line(image, y) + done,
                  xl_min(PART, count - done));
            add_multiple(sums + done, values, xl_min(PART, count - done), weight);
        }
    }
}

const void *xl_make_pixel(xl_image_pool *pool, const xl_image *image, const float *values) {
    const xl_image pixel = xl_new_image(pool, image->dtype, image->channels, 1, 1);
    if (values)
        xl_store_line(&pixel, 0, values, true);
    else
        memset(pixel.pixels, 0, pixel.stride);
    return pixel.pixels;
}

XL_VECTORISED static void add_line(float *restrict sum, const float *line, float weight,
                                   int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sum[i] = fmaf(weight, line[i], sum[i]);
}

// The same as add_line four times, with a quarter of the stores.
XL_VECTORISED static void add_four_lines(float *restrict sum, const float *const *lines,
                                         const float *weights, int64_t count) {
    const float *const four[] = {lines[0], lines[1], lines[2], lines[3]};
    for (int64_t i = 0; i < count; i++) {
        float total = sum[i];
        for (int tap = 0; tap < 4; tap++)
            total = fmaf(weights[tap], four[tap][i], total);
        sum[i] = total;
    }
}

void xl_weigh_lines(float *sum, const float *const *lines, const float *weights, int taps,
                    int64_t count) {
    memset(sum, 0, sizeof *sum * count);
    int tap = 0;
    for (; tap + 4 <= taps; tap += 4)
        add_four_lines(sum, lines + tap, weights + tap, count);
    for (; tap < taps; tap++)
        add_line(sum, lines[tap], weights[tap], count);
}
