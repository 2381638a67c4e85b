// Grayscale, RGB, RandomChannelPermutation, ColorJitter and RandomPhotometricDistort.
#include "worker/data/transforms/role.h"

typedef struct {
    xl_object object;
    int64_t num_output_channels;
    double p;
} grey;

static const xl_option grey_options[] = {
    XL_INTEGER(grey, num_output_channels, "1 or 3", .range = "[1, 3]", .fallback = "1"),
    {0},
};

static const xl_option random_grey_options[] = {XL_CHANCE_OPTION(grey, "0.1"), {0}};

static void show_as_grey(xl_host_sample *sample, int channels) {
    if (sample->image.channels == 3)
        xl_make_grey(sample);
    if (channels == 3)
        xl_pick_channels(sample, (int32_t[3]){0}, 3);
}

static xl_status check_grey(const void *transform, xl_image_form *form) {
    const grey *self = transform;
    if (self->num_output_channels == 2)
        return xl_fail_option(self, "num_output_channels", "is 2: give 1 or 3");
    XL_TRY(xl_check_colours(self, form));
    form->channels = (int32_t)self->num_output_channels;
    return XL_OK;
}

static xl_status apply_grey(const void *self, xl_host_sample *sample) {
    show_as_grey(sample, (int)((const grey *)self)->num_output_channels);
    return XL_OK;
}

static xl_status apply_random_grey(const void *self, xl_host_sample *sample) {
    if (xl_draw_chance(sample->dice, ((const grey *)self)->p))
        show_as_grey(sample, sample->image.channels);
    return XL_OK;
}

static xl_status check_rgb(const void *self, xl_image_form *form) {
    if (form->channels < 3)
        XL_TRY(xl_check_colours(self, form));
    form->channels = (int32_t)xl_max(form->channels, 3);
    return XL_OK;
}

static xl_status apply_rgb(const void *self, xl_host_sample *sample) {
    if (sample->image.channels == 1)
        show_as_grey(sample, 3);
    return XL_OK;
}

static xl_status permute_channels(const void *self, xl_host_sample *sample) {
    int32_t *order = XL_POOL_ARRAY(sample->pool, int32_t, sample->image.channels);
    xl_draw_order(sample->dice, order, sample->image.channels);
    xl_pick_channels(sample, order, sample->image.channels);
    return XL_OK;
}

const xl_transform_type xl_grayscale = {
    .component = {&xl_transform_kind, "Grayscale", .help = "Removes the colour",
                  .size = sizeof(grey), .options = grey_options},
    .apply = apply_grey,
    .check = check_grey,
};

const xl_transform_type xl_random_grayscale = {
    .component = {&xl_transform_kind, "RandomGrayscale",
                  .help = "May remove the colour, keeping the channels", .size = sizeof(grey),
                  .options = random_grey_options},
    .apply = apply_random_grey,
    .check = xl_check_colours,
    .random = true,
};

const xl_transform_type xl_rgb = {
    .component = {&xl_transform_kind, "RGB", .help = "Gives a grey image three channels",
                  .size = sizeof(xl_object)},
    .apply = apply_rgb,
    .check = check_rgb,
};

const xl_transform_type xl_random_channel_permutation = {
    .component = {&xl_transform_kind, "RandomChannelPermutation", .help = "Shuffles the channels",
                  .size = sizeof(xl_object)},
    .apply = permute_channels,
    .random = true,
};

enum { BRIGHTNESS, CONTRAST, SATURATION, HUE, ASPECTS };

typedef struct {
    xl_object object;
    xl_numbers brightness, contrast, saturation, hue;
    double p;
} jitter;

#define FACTOR(field, ...) \
    XL_NUMBERS(jitter, field, "Range of the factor" __VA_ARGS__, .range = "[0, 1e6]")
#define TURN(...) \
    XL_NUMBERS(jitter, hue, "Range of the shift, in turns" __VA_ARGS__, .range = "[-0.5, 0.5]")

static const xl_option jitter_options[] = {
    FACTOR(brightness, ", or its distance from 1"),
    FACTOR(contrast, ", or its distance from 1"),
    FACTOR(saturation, ", or its distance from 1"),
    TURN(", or its distance from 0"),
    {0},
};

static const xl_option distort_options[] = {
    FACTOR(brightness, , .length = 2, .fallback = "[0.875, 1.125]"),
    FACTOR(contrast, , .length = 2, .fallback = "[0.5, 1.5]"),
    FACTOR(saturation, , .length = 2, .fallback = "[0.5, 1.5]"),
    TURN(, .length = 2, .fallback = "[-0.05, 0.05]"),
    XL_NUMBER(jitter, p, "Chance of each change, and of shuffling the channels", .range = "[0, 1]",
              .fallback = "0.5"),
    {0},
};

static xl_numbers range_of(const jitter *self, int aspect) {
    return (xl_numbers[]){self->brightness, self->contrast, self->saturation, self->hue}[aspect];
}

static xl_status settle_jitter(void *transform, xl_arena *arena) {
    for (int aspect = 0; aspect < ASPECTS; aspect++)
        XL_TRY(xl_check_range(transform, jitter_options[aspect].name, range_of(transform, aspect)));
    return XL_OK;
}

static float draw_amount(const jitter *self, int aspect, xl_dice *dice) {
    return xl_draw_around(dice, range_of(self, aspect), aspect != HUE, aspect == HUE ? -1 : 0);
}

static bool changes_nothing(const jitter *self, int aspect) {
    const xl_numbers range = range_of(self, aspect);
    const double neutral = range.count == 2 && aspect != HUE;
    return !range.count || (range.items[0] == neutral && range.items[range.count - 1] == neutral);
}

// An amount that is not a number is skipped.
static void adjust_in_order(xl_host_sample *sample, const int32_t *order, const float *amounts) {
    static xl_adjustment *const adjustments[] = {xl_adjust_brightness, xl_adjust_contrast,
                                                 xl_adjust_saturation, xl_adjust_hue};
    const uint64_t mark = xl_pool_mark(sample->pool);
    for (int i = 0; i < ASPECTS; i++) {
        if (!isnan(amounts[order[i]]))
            adjustments[order[i]](sample, amounts[order[i]]);
        xl_pool_release(sample->pool, mark, &sample->image, NULL);
    }
}

static xl_status apply_jitter(const void *self, xl_host_sample *sample) {
    if (sample->dice->without_chance)
        return XL_OK;
    int32_t order[ASPECTS];
    float amounts[ASPECTS];
    xl_draw_order(sample->dice, order, ASPECTS);
    for (int aspect = 0; aspect < ASPECTS; aspect++)
        amounts[aspect] =
            changes_nothing(self, aspect) ? NAN : draw_amount(self, aspect, sample->dice);
    adjust_in_order(sample, order, amounts);
    return XL_OK;
}

static xl_status apply_distort(const void *transform, xl_host_sample *sample) {
    static const int32_t orders[][ASPECTS] = {{BRIGHTNESS, SATURATION, HUE, CONTRAST},
                                              {BRIGHTNESS, CONTRAST, SATURATION, HUE}};
    const jitter *self = transform;
    float amounts[ASPECTS];
    for (int aspect = 0; aspect < ASPECTS; aspect++)
        amounts[aspect] =
            xl_draw_chance(sample->dice, self->p) ? draw_amount(self, aspect, sample->dice) : NAN;
    adjust_in_order(sample, orders[xl_draw_chance(sample->dice, 0.5)], amounts);
    return xl_draw_chance(sample->dice, self->p) ? permute_channels(self, sample) : XL_OK;
}

const xl_transform_type xl_color_jitter = {
    .component = {&xl_transform_kind, "ColorJitter",
                  .help = "Changes brightness, contrast, saturation and hue, in a random order",
                  .size = sizeof(jitter), .options = jitter_options, .settle = settle_jitter},
    .apply = apply_jitter,
    .check = xl_check_colours,
    .random = true,
};

const xl_transform_type xl_random_photometric_distort = {
    .component = {&xl_transform_kind, "RandomPhotometricDistort",
                  .help = "May change each aspect of the colours, as SSD does",
                  .size = sizeof(jitter), .options = distort_options, .settle = settle_jitter},
    .apply = apply_distort,
    .check = xl_check_colours,
    .random = true,
};
