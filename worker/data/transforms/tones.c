// Transforms that make one fixed change to an image's tones, with a given chance.
#include "worker/data/transforms/role.h"

typedef struct {
    xl_object object;
    double p;
    int64_t bits;
    double threshold, sharpness_factor;
} tone;

#define CHANCE XL_CHANCE_OPTION(tone, "0.5")

static const xl_option chance_options[] = {CHANCE, {0}};

static const xl_option posterize_options[] = {
    XL_INTEGER(tone, bits, "How many of a value's 8 are kept", .range = "[0, 8]", .required = true),
    CHANCE,
    {0},
};

static const xl_option solarize_options[] = {
    XL_NUMBER(tone, threshold, "Values from this one up are inverted", .required = true),
    CHANCE,
    {0},
};

static const xl_option sharpness_options[] = {
    XL_NUMBER(tone, sharpness_factor, "0 blurs, 1 changes nothing, and more sharpens",
              .range = "[0, 1e6]", .required = true),
    CHANCE,
    {0},
};

static xl_status maybe(const tone *self, xl_host_sample *sample, xl_adjustment *adjustment,
                       double amount) {
    if (xl_draw_chance(sample->dice, self->p))
        adjustment(sample, amount);
    return XL_OK;
}

static xl_status equalize(const void *self, xl_host_sample *sample) {
    return maybe(self, sample, xl_equalize, 0);
}

static xl_status invert(const void *self, xl_host_sample *sample) {
    return maybe(self, sample, xl_invert, 0);
}

static xl_status autocontrast(const void *self, xl_host_sample *sample) {
    return maybe(self, sample, xl_autocontrast, 0);
}

static xl_status posterize(const void *self, xl_host_sample *sample) {
    return maybe(self, sample, xl_posterize, (double)((const tone *)self)->bits);
}

static xl_status sharpen(const void *self, xl_host_sample *sample) {
    return maybe(self, sample, xl_adjust_sharpness, ((const tone *)self)->sharpness_factor);
}

static xl_status check_threshold(const void *self, xl_image_form *form) {
    const xl_pipeline pipeline = xl_form_pipeline(form);
    double threshold = ((const tone *)self)->threshold;
    return xl_check_pixel_values(self, "threshold", (xl_numbers){&threshold, 1}, &pipeline);
}

static xl_status solarize(const void *self, xl_host_sample *sample) {
    double threshold = ((const tone *)self)->threshold;
    return maybe(self, sample, xl_solarize, *xl_stored_values(sample, (xl_numbers){&threshold, 1}));
}

const xl_transform_type xl_random_equalize = {
    .component = {&xl_transform_kind, "RandomEqualize",
                  .help = "May flatten each channel's histogram", .size = sizeof(tone),
                  .options = chance_options},
    .apply = equalize,
    .random = true,
};

const xl_transform_type xl_random_invert = {
    .component = {&xl_transform_kind, "RandomInvert", .help = "May make the negative",
                  .size = sizeof(tone), .options = chance_options},
    .apply = invert,
    .random = true,
};

const xl_transform_type xl_random_autocontrast = {
    .component = {&xl_transform_kind, "RandomAutocontrast",
                  .help = "May stretch each channel from black to white", .size = sizeof(tone),
                  .options = chance_options},
    .apply = autocontrast,
    .check = xl_check_colours,
    .random = true,
};

const xl_transform_type xl_random_posterize = {
    .component = {&xl_transform_kind, "RandomPosterize", .help = "May drop the low bits",
                  .size = sizeof(tone), .options = posterize_options},
    .apply = posterize,
    .random = true,
};

const xl_transform_type xl_random_solarize = {
    .component = {&xl_transform_kind, "RandomSolarize", .help = "May invert the bright values",
                  .size = sizeof(tone), .options = solarize_options},
    .apply = solarize,
    .check = check_threshold,
    .random = true,
};

const xl_transform_type xl_random_adjust_sharpness = {
    .component = {&xl_transform_kind, "RandomAdjustSharpness", .help = "May sharpen or soften",
                  .size = sizeof(tone), .options = sharpness_options},
    .apply = sharpen,
    .check = xl_check_colours,
    .random = true,
};
