// GaussianBlur, GaussianNoise and RandomErasing.
#include "worker/data/transforms/role.h"

typedef struct {
    xl_object object;
    xl_integers kernel_size;
    xl_numbers sigma;
} blur;

static const xl_option blur_options[] = {
    XL_INTEGERS(blur, kernel_size, "Odd: one, or [width, height]", .length = 2,
                .range = "[1, 65535]", .required = true),
    XL_NUMBERS(blur, sigma, "The standard deviation, or its range", .range = "(0, inf)",
               .fallback = "[0.1, 2.0]"),
    {0},
};

static xl_status settle_blur(void *transform, xl_arena *arena) {
    const blur *self = transform;
    if (self->kernel_size.items[0] % 2 == 0 || self->kernel_size.items[1] % 2 == 0)
        return xl_fail_option(self, "kernel_size", "must be odd: add 1");
    XL_TRY(xl_check_pair(self, "sigma", self->sigma.count));
    return xl_check_range(self, "sigma", self->sigma);
}

static xl_status check_blur(const void *self, xl_image_form *form) {
    const int64_t *size = ((const blur *)self)->kernel_size.items;
    return xl_check_blur(self, "kernel_size", (int[]){(int)size[0], (int)size[1]}, form);
}

static xl_status apply_blur(const void *transform, xl_host_sample *sample) {
    const blur *self = transform;
    const int64_t *size = self->kernel_size.items;
    const double least = self->sigma.items[0];
    const double most = self->sigma.items[self->sigma.count - 1];
    if (sample->dice->without_chance && least != most)
        return XL_OK;
    const double sigma = xl_draw_uniform(sample->dice, least, most);
    sample->image = xl_blur(sample->pool, &sample->image, (int[]){(int)size[0], (int)size[1]},
                            (double[]){sigma, sigma});
    return XL_OK;
}

const xl_transform_type xl_gaussian_blur = {
    .component = {&xl_transform_kind, "GaussianBlur", .help = "Blurs by a random amount",
                  .size = sizeof(blur), .options = blur_options, .settle = settle_blur},
    .apply = apply_blur,
    .check = check_blur,
    .random = true,
};

// Drawn in PyTorch's order of elements.
static xl_image draw_noise(const xl_host_sample *sample, int32_t height, int32_t width) {
    const xl_shape shape = XL_SHAPE(sample->image.channels, height, width);
    float *planes = XL_POOL_ARRAY(sample->pool, float, xl_elements(shape));
    xl_draw_normals(sample->dice, planes, xl_elements(shape));
    return xl_image_from_planes(sample->pool, XL_F32, shape, planes);
}

typedef struct {
    xl_object object;
    double mean, sigma;
    bool clip;
} noise;

static const xl_option noise_options[] = {
    XL_NUMBER(noise, mean, "Of the noise, where white is 1", .range = "[-1e4, 1e4]",
              .fallback = "0.0"),
    XL_NUMBER(noise, sigma, "Its standard deviation", .range = "[0, 1e4]", .fallback = "0.1"),
    XL_FLAG(noise, clip, "Keeps the result between black and white", .fallback = "true"),
    {0},
};

// Only a list that asks for bytes gets their arithmetic, in which unclipped values wrap around.
static xl_status check_noise(const void *self, xl_image_form *form) {
    if (!form->byte_units) {
        form->dtype = XL_F32;
        form->in_unit_range &= ((const noise *)self)->clip;
    }
    return XL_OK;
}

XL_VECTORISED static void add_noise(float *restrict values, const float *pixels, int64_t count,
                                    const noise self, float white) {
    const float mean = (float)(self.mean * white);
    const float sigma = (float)(self.sigma * white);
    for (int64_t i = 0; i < count; i++) {
        const float change = mean + values[i] * sigma;
        const float sum = pixels[i] + (white == 1 ? change : truncf(change));
        const float unclipped = white == 1 ? sum : sum - 256 * floorf(sum / 256);
        values[i] = self.clip ? xl_clamp(sum, 0, white) : unclipped;
    }
}

static xl_status apply_noise(const void *self, xl_host_sample *sample) {
    const xl_image image =
        sample->byte_units ? sample->image : xl_image_as_floats(sample->pool, sample->image);
    const xl_image sums = draw_noise(sample, image.height, image.width);
    float *pixels = XL_POOL_ARRAY(sample->pool, float, xl_line_values(&image));
    for (int y = 0; y < image.height; y++) {
        xl_load_line(&image, y, pixels);
        add_noise(xl_image_line(&sums, y), pixels, xl_line_values(&image), *(const noise *)self,
                  xl_white(&image));
    }
    sample->image = image.dtype == XL_U8 ? xl_convert_image(sample->pool, &sums, XL_U8, 1) : sums;
    return XL_OK;
}

const xl_transform_type xl_gaussian_noise = {
    .component = {&xl_transform_kind, "GaussianNoise", .help = "Adds normal noise to each value",
                  .size = sizeof(noise), .options = noise_options},
    .apply = apply_noise,
    .check = check_noise,
    .random = true,
};

// Numbers, or none for the word `random`.
static xl_status parse_value(xl_arena *arena, const xl_option *option, const xl_node *node,
                             const char *path, void *field) {
    if (node && node->kind == XL_SCALAR && strcmp(node->text, "random") == 0)
        return XL_OK;
    XL_TRY(xl_numbers_option.parse(arena, option, node, path, field));
    if (node && !((xl_numbers *)field)->count)
        return xl_fail_at(node->origin, path, "the list is empty: %s", option->help);
    return XL_OK;
}

static json_t *describe_value(const xl_option *option, const void *field) {
    return ((const xl_numbers *)field)->count ? xl_numbers_option.describe(option, field)
                                              : json_string("random");
}

static const xl_option_type value_option = {"numbers", parse_value, describe_value};

typedef struct {
    xl_object object;
    double p;
    xl_numbers scale, ratio, value;
    bool inplace;
} eraser;

static const xl_option eraser_options[] = {
    XL_CHANCE_OPTION(eraser, "0.5"),
    XL_NUMBERS(eraser, scale, "Range of the box's share of the area", .length = 2,
               .range = "[0, 1]", .fallback = "[0.02, 0.33]"),
    XL_NUMBERS(eraser, ratio, "Range of its height over its width", .length = 2,
               .range = "(0, inf)", .fallback = "[0.3, 3.3]"),
    XL_OPTION(value_option, xl_numbers, eraser, value,
              "One for each channel, one for all, or `random` for normal noise", .fallback = "0.0"),
    XL_NO_EFFECT(eraser, inplace),
    {0},
};

static xl_status settle_eraser(void *transform, xl_arena *arena) {
    const eraser *self = transform;
    XL_TRY(xl_check_range(self, "scale", self->scale));
    return xl_check_range(self, "ratio", self->ratio);
}

static xl_status check_eraser(const void *transform, xl_image_form *form) {
    const eraser *self = transform;
    const xl_pipeline pipeline = xl_form_pipeline(form);
    if (!self->value.count) {
        form->dtype = XL_F32;
        form->in_unit_range = false;
    }
    return xl_check_pixel_values(self, "value", self->value, &pipeline);
}

static void erase(const eraser *self, xl_box box, xl_host_sample *sample) {
    const xl_image image = sample->image;
    xl_image patch = xl_image_view(image, (xl_box){0, 0, box.height, box.width});
    if (self->value.count) {
        const void *pixel =
            xl_make_pixel(sample->pool, &image, xl_stored_values(sample, self->value));
        patch.pixels = xl_pool_take(sample->pool, box.width * xl_pixel_bytes(&image));
        patch.stride = 0;
        for (int64_t x = 0, bytes = xl_pixel_bytes(&image); x < box.width; x++)
            memcpy((char *)patch.pixels + x * bytes, pixel, bytes);
    } else if (box.height && box.width) {
        patch = draw_noise(sample, box.height, box.width);
    }
    box = xl_draw_place(sample->dice, image.height, image.width, box);
    sample->image = xl_paste_image(sample->pool, &image, &patch, box);
}

static xl_status apply_eraser(const void *transform, xl_host_sample *sample) {
    const eraser *self = transform;
    const xl_image *image = &sample->image;
    if (!self->value.count)
        sample->image = xl_image_as_floats(sample->pool, *image);
    if (!xl_draw_chance(sample->dice, self->p) || sample->dice->without_chance)
        return XL_OK;
    for (int attempt = 0; attempt < 10; attempt++) {
        double sides[2];
        xl_draw_sides(sample->dice, (double)image->height * image->width, self->scale, self->ratio,
                      sides);
        if (sides[0] < image->height && sides[1] < image->width) {
            erase(self, (xl_box){0, 0, (int32_t)sides[0], (int32_t)sides[1]}, sample);
            break;
        }
    }
    return XL_OK;
}

const xl_transform_type xl_random_erasing = {
    .component = {&xl_transform_kind, "RandomErasing", .help = "May paint over a random box",
                  .size = sizeof(eraser), .options = eraser_options, .settle = settle_eraser},
    .apply = apply_eraser,
    .check = check_eraser,
    .random = true,
};
