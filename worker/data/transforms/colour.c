// Changes of colour: one pass over lines of floats for most, and a look-up table to equalise.
#include "worker/data/transforms/pixels.h"

typedef struct {
    float white; // 255 for bytes, and 1 for floats
    float amount, rest, other;
    const float *centres, *divisors; // for each value of a line
} recipe;

typedef void line_change(float *restrict values, int64_t count, recipe how);

static void change_lines(xl_host_sample *sample, line_change *change, recipe how, xl_dtype dtype) {
    const xl_image image = sample->image;
    float *spare = XL_POOL_ARRAY(sample->pool, float, xl_line_values(&image));
    sample->image = xl_new_image(sample->pool, dtype, image.channels, image.height, image.width);
    how.white = xl_white(&image);
    for (int y = 0; y < image.height; y++) {
        float *values = dtype == XL_F32 ? xl_image_line(&sample->image, y) : spare;
        xl_load_line(&image, y, values);
        change(values, xl_line_values(&image), how);
        if (dtype != XL_F32)
            xl_store_line(&sample->image, y, values, false);
    }
}

static void adjust(xl_host_sample *sample, line_change *change, double amount, float other) {
    change_lines(sample, change, (recipe){0, (float)amount, (float)(1 - amount), other},
                 sample->image.dtype);
}

XL_INLINE float blend(float value, float other, const recipe *how) {
    return xl_clamp(fmaf(other, how->rest, value * how->amount), 0, how->white);
}

XL_INLINE float grey_of(const float *pixel, float white) {
    const float grey = fmaf(pixel[2], 0.114F, fmaf(pixel[1], 0.587F, pixel[0] * 0.2989F));
    return white == 1 ? grey : floorf(grey);
}

XL_VECTORISED static void blend_line(float *restrict values, int64_t count, recipe how) {
    for (int64_t i = 0; i < count; i++)
        values[i] = blend(values[i], how.other, &how);
}

void xl_adjust_brightness(xl_host_sample *sample, double amount) {
    adjust(sample, blend_line, amount, 0);
}

XL_VECTORISED static void find_greys(float *restrict greys, const float *values, int64_t width,
                                     float white) {
    for (int64_t x = 0; x < width; x++)
        greys[x] = grey_of(values + 3 * x, white);
}

// `spare` has room for a line and a third.
static const float *grey_line(const xl_image *image, int y, float *spare) {
    xl_load_line(image, y, spare + image->width);
    if (image->channels == 1)
        return spare + image->width;
    find_greys(spare, spare + image->width, image->width, xl_white(image));
    return spare;
}

void xl_make_grey(xl_host_sample *sample) {
    const xl_image image = sample->image;
    float *spare = XL_POOL_ARRAY(sample->pool, float, 4 * (int64_t)image.width);
    sample->image = xl_new_image(sample->pool, image.dtype, 1, image.height, image.width);
    for (int y = 0; y < image.height; y++)
        xl_store_line(&sample->image, y, grey_line(&image, y, spare), false);
}

XL_VECTORISED static void add_line(double *restrict sums, const float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        sums[i] += values[i];
}

void xl_adjust_contrast(xl_host_sample *sample, double amount) {
    const xl_image *image = &sample->image;
    float *spare = XL_POOL_ARRAY(sample->pool, float, 4 * (int64_t)image->width);
    double *sums = XL_POOL_ARRAY(sample->pool, double, image->width);
    memset(sums, 0, sizeof *sums * image->width);
    for (int y = 0; y < image->height; y++)
        add_line(sums, grey_line(image, y, spare), image->width);
    double total = 0;
    for (int x = 0; x < image->width; x++)
        total += sums[x];
    adjust(sample, blend_line, amount, (float)(total / ((double)image->height * image->width)));
}

XL_VECTORISED static void saturate_line(float *restrict values, int64_t count, recipe how) {
    for (int64_t x = 0; x < count / 3; x++) {
        const float grey = grey_of(values + 3 * x, how.white);
        for (int c = 0; c < 3; c++)
            values[3 * x + c] = blend(values[3 * x + c], grey, &how);
    }
}

void xl_adjust_saturation(xl_host_sample *sample, double amount) {
    if (sample->image.channels == 3)
        adjust(sample, saturate_line, amount, 0);
}

XL_INLINE float larger(float a, float b) {
    return a > b ? a : b;
}

XL_INLINE float smaller(float a, float b) {
    return a < b ? a : b;
}

// In turns, from red.
XL_INLINE float hue_of(float red, float green, float blue, float most, float spread) {
    const float divisor = spread == 0 ? 1 : spread;
    const float lacks_red = (most - red) / divisor;
    const float lacks_green = (most - green) / divisor;
    const float lacks_blue = (most - blue) / divisor;
    float sixths = most == green ? lacks_red + 2 - lacks_blue : lacks_green + 4 - lacks_red;
    sixths = most == red ? lacks_blue - lacks_green : sixths;
    const float turns = sixths * (1.0F / 6) + 1;
    return turns - floorf(turns);
}

// A colour is full within a sixth of a turn of its own hue, and least from two sixths on.
XL_INLINE float colour_in_sector(float sector, float most, float falling, float least,
                                 float rising) {
    float value = sector < 5 ? rising : most;
    value = sector < 4 ? least : value;
    value = sector < 2 ? falling : value;
    return sector < 1 ? most : value;
}

XL_VECTORISED static void turn_hues(float *restrict values, int64_t count, recipe how) {
    const float to_unit = 1 / how.white;
    const float from_unit = how.white == 1 ? 1 : 255.999F;
    for (int64_t x = 0; x < count / 3; x++) {
        const float red = values[3 * x] * to_unit;
        const float green = values[3 * x + 1] * to_unit;
        const float blue = values[3 * x + 2] * to_unit;
        const float most = larger(red, larger(green, blue));
        const float spread = most - smaller(red, smaller(green, blue));
        const float saturation = spread / (spread == 0 ? 1 : most);
        const float hue = hue_of(red, green, blue, most, spread) + how.amount;
        const float sixths = (hue - floorf(hue)) * 6;
        const float part = saturation * (sixths - floorf(sixths));
        const float falling = xl_clamp((1 - part) * most, 0, 1);
        const float least = xl_clamp((1 - saturation) * most, 0, 1);
        const float rising = xl_clamp((part + (1 - saturation)) * most, 0, 1);
        for (int c = 0; c < 3; c++) {
            const float sector = floorf(sixths) + (float)((6 - 2 * c) % 6);
            values[3 * x + c] = from_unit * colour_in_sector(sector < 6 ? sector : sector - 6, most,
                                                             falling, least, rising);
        }
    }
}

void xl_adjust_hue(xl_host_sample *sample, double amount) {
    if (sample->image.channels == 3)
        adjust(sample, turn_hues, amount, 0);
}

XL_VECTORISED static void posterize_line(float *restrict values, int64_t count, recipe how) {
    const float step = (how.white == 1 ? 1.0F : 256.0F) / how.amount;
    const float levels_in_one = 1 / step;
    for (int64_t i = 0; i < count; i++)
        values[i] = xl_clamp(floorf(values[i] * levels_in_one), 0, how.amount - 1) * step;
}

void xl_posterize(xl_host_sample *sample, double amount) {
    adjust(sample, posterize_line, 1 << (int)amount, 0);
}

XL_VECTORISED static void solarize_line(float *restrict values, int64_t count, recipe how) {
    for (int64_t i = 0; i < count; i++)
        values[i] = values[i] >= how.amount ? how.white - values[i] : values[i];
}

void xl_solarize(xl_host_sample *sample, double amount) {
    adjust(sample, solarize_line, amount, 0);
}

void xl_invert(xl_host_sample *sample, double amount) {
    xl_solarize(sample, -INFINITY);
}

XL_VECTORISED static void map_line(float *restrict values, int64_t count, recipe how) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (values[i] - how.centres[i]) / how.divisors[i];
}

static const float *repeat_along_line(const xl_host_sample *sample, const float *values) {
    const int channels = sample->image.channels;
    float *line = XL_POOL_ARRAY(sample->pool, float, xl_line_values(&sample->image));
    for (int64_t i = 0; i < xl_line_values(&sample->image); i++)
        line[i] = i < channels ? values[i] : line[i - channels];
    return line;
}

void xl_map_channels(xl_host_sample *sample, const float *centres, const float *divisors,
                     xl_dtype dtype) {
    const recipe how = {.centres = repeat_along_line(sample, centres),
                        .divisors = repeat_along_line(sample, divisors)};
    change_lines(sample, map_line, how, dtype);
}

XL_VECTORISED static void widen_limits(float *restrict least, float *restrict most,
                                       const float *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        least[i] = smaller(least[i], values[i]);
        most[i] = larger(most[i], values[i]);
    }
}

void xl_autocontrast(xl_host_sample *sample, double amount) {
    const xl_image *image = &sample->image;
    const int64_t count = xl_line_values(image);
    float *least = XL_POOL_ARRAY(sample->pool, float, 3 * count);
    float *most = least + count;
    float *values = most + count;
    xl_load_line(image, 0, least);
    xl_load_line(image, 0, most);
    for (int y = 1; y < image->height; y++) {
        xl_load_line(image, y, values);
        widen_limits(least, most, values, count);
    }
    for (int64_t i = count - 1 - image->channels; i >= 0; i--) {
        least[i] = smaller(least[i], least[i + image->channels]);
        most[i] = larger(most[i], most[i + image->channels]);
    }
    for (int c = 0; c < image->channels; c++) {
        const bool flat = most[c] == least[c];
        values[c] = flat ? 1 : (most[c] - least[c]) * (1 / xl_white(image));
        least[c] = flat ? 0 : least[c];
    }
    xl_map_channels(sample, least, values, image->dtype);
}

static void equalizing_table(const int32_t counts[256], uint8_t table[256]) {
    int64_t below_brightest = 0;
    int64_t seen = 0;
    for (int value = 0; value < 256; seen += counts[value++])
        below_brightest = counts[value] ? seen : below_brightest;
    const int64_t step = below_brightest / 255;
    seen = step / 2;
    for (int value = 0; value < 256; seen += counts[value++])
        table[value] = (uint8_t)(step ? xl_min(seen / step, 255) : value);
}

XL_INLINE void equalize_bytes(xl_image_pool *pool, const xl_image image, const xl_image result,
                              int64_t channels) {
    int32_t *counts = XL_POOL_ARRAY(pool, int32_t, 256 * channels);
    uint8_t *tables = XL_POOL_ARRAY(pool, uint8_t, 256 * channels);
    memset(counts, 0, sizeof *counts * 256 * channels);
    for (int y = 0; y < image.height; y++) {
        const uint8_t *from = xl_image_line(&image, y);
        for (int64_t x = 0; x < image.width; x++)
            for (int64_t c = 0; c < channels; c++)
                counts[256 * c + from[x * channels + c]]++;
    }
    for (int64_t c = 0; c < channels; c++)
        equalizing_table(counts + 256 * c, tables + 256 * c);
    for (int y = 0; y < image.height; y++) {
        const uint8_t *from = xl_image_line(&image, y);
        uint8_t *to = xl_image_line(&result, y);
        for (int64_t x = 0; x < image.width; x++)
            for (int64_t c = 0; c < channels; c++)
                to[x * channels + c] = tables[256 * c + from[x * channels + c]];
    }
}

void xl_equalize(xl_host_sample *sample, double amount) {
    const xl_image image = xl_image_as_bytes(sample->pool, sample->image);
    const xl_image result =
        xl_new_image(sample->pool, XL_U8, image.channels, image.height, image.width);
    if (image.channels == 3)
        equalize_bytes(sample->pool, image, result, 3);
    else
        equalize_bytes(sample->pool, image, result, image.channels);
    sample->image =
        sample->image.dtype == XL_U8 ? result : xl_image_as_floats(sample->pool, result);
}

XL_INLINE void copy_channel(const xl_image image, int from, const xl_image result, int to,
                            int64_t size) {
    for (int y = 0; y < image.height; y++) {
        const char *source = (const char *)xl_image_line(&image, y) + from * size;
        char *target = (char *)xl_image_line(&result, y) + to * size;
        for (int64_t x = 0; x < image.width; x++)
            memcpy(target + x * result.channels * size, source + x * image.channels * size, size);
    }
}

void xl_pick_channels(xl_host_sample *sample, const int32_t *order, int count) {
    const xl_image image = sample->image;
    sample->image = xl_new_image(sample->pool, image.dtype, count, image.height, image.width);
    for (int c = 0; c < count; c++)
        if (image.dtype == XL_U8)
            copy_channel(image, order[c], sample->image, c, 1);
        else
            copy_channel(image, order[c], sample->image, c, sizeof(float));
}
