// A separable filter with reflected borders, for blurring and sharpening.
#include "worker/data/transforms/pixels.h"

typedef struct {
    xl_image floats; // in stored units
    int sizes[2];
    const float *weights[2];
    const float **lines;
    float *padded, *result;
} filter;

static filter begin_filter(xl_image_pool *pool, const xl_image *image, const int sizes[2],
                           const float *across, const float *down) {
    const int64_t count = xl_line_values(image);
    return (filter){image->dtype == XL_F32 ? *image : xl_convert_image(pool, image, XL_F32, 1),
                    {sizes[0], sizes[1]},
                    {across, down},
                    XL_POOL_ARRAY(pool, const float *, xl_max(sizes[0], sizes[1])),
                    XL_POOL_ARRAY(pool, float, count + (int64_t)sizes[0] * image->channels),
                    XL_POOL_ARRAY(pool, float, count)};
}

static float *filter_line(const filter *self, int y) {
    const xl_image *image = &self->floats;
    const int64_t channels = image->channels;
    const int radius = self->sizes[0] / 2;
    for (int tap = 0; tap < self->sizes[1]; tap++)
        self->lines[tap] = xl_image_line(
            image, xl_place_inside(XL_EDGE_REFLECT, y + tap - self->sizes[1] / 2, image->height));
    float *first = self->padded + radius * channels;
    float *last = first + (image->width - 1) * channels;
    xl_weigh_lines(first, self->lines, self->weights[1], self->sizes[1], xl_line_values(image));
    for (int64_t i = 1; i <= radius; i++)
        for (int64_t c = 0; c < channels; c++) {
            first[c - i * channels] = first[c + i * channels];
            last[c + i * channels] = last[c - i * channels];
        }
    for (int tap = 0; tap < self->sizes[0]; tap++)
        self->lines[tap] = self->padded + tap * channels;
    xl_weigh_lines(self->result, self->lines, self->weights[0], self->sizes[0],
                   xl_line_values(image));
    return self->result;
}

// Weights too small to matter become 0, since denormal ones are very slow to multiply.
static const float *gaussian_weights(xl_image_pool *pool, int size, double sigma) {
    float *weights = XL_POOL_ARRAY(pool, float, size);
    double total = 0;
    for (int i = 0; i < size; i++) {
        const double distance = (i - (size - 1) / 2.0) / fmax(sigma, 1e-3);
        weights[i] = fabs(distance) < 8 ? (float)exp(-distance * distance / 2) : 0;
        total += weights[i];
    }
    for (int i = 0; i < size; i++)
        weights[i] = (float)(weights[i] / total);
    return weights;
}

xl_image xl_blur(xl_image_pool *pool, const xl_image *image, const int sizes[2],
                 const double sigmas[2]) {
    const filter blur =
        begin_filter(pool, image, sizes, gaussian_weights(pool, sizes[0], sigmas[0]),
                     gaussian_weights(pool, sizes[1], sigmas[1]));
    const xl_image result =
        xl_new_image(pool, image->dtype, image->channels, image->height, image->width);
    for (int y = 0; y < image->height; y++)
        xl_store_line(&result, y, filter_line(&blur, y), true);
    return result;
}

// `values` holds sums of 3 x 3 pixels. The smooth image counts their middle five times.
XL_VECTORISED static void sharpen(float *restrict values, const float *pixels, int64_t count,
                                  float smoothness, float white) {
    for (int64_t i = 0; i < count; i++) {
        const float smooth = (values[i] + 4 * pixels[i]) * (1.0F / 13);
        const float change = (white == 1 ? smooth : rintf(smooth)) - pixels[i];
        values[i] = xl_clamp(fmaf(change, smoothness, pixels[i]), 0, white);
    }
}

void xl_adjust_sharpness(xl_host_sample *sample, double amount) {
    const xl_image image = sample->image;
    if (image.height <= 2 || image.width <= 2)
        return;
    static const float ones[] = {1, 1, 1};
    const filter box = begin_filter(sample->pool, &image, (int[]){3, 3}, ones, ones);
    sample->image =
        xl_new_image(sample->pool, image.dtype, image.channels, image.height, image.width);
    const int64_t count = xl_line_values(&image);
    for (int y = 0; y < image.height; y++) {
        const float *pixels = xl_image_line(&box.floats, y);
        float *values = filter_line(&box, y);
        const bool border = y == 0 || y == image.height - 1;
        sharpen(values, pixels, count, border ? 0 : (float)(1 - amount), xl_white(&image));
        for (int64_t c = 0; c < image.channels; c++) {
            values[c] = xl_clamp(pixels[c], 0, xl_white(&image));
            values[count - 1 - c] = xl_clamp(pixels[count - 1 - c], 0, xl_white(&image));
        }
        xl_store_line(&sample->image, y, values, false);
    }
}
