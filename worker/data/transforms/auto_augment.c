// AutoAugment, RandAugment, TrivialAugmentWide and AugMix: chains of operations with magnitudes.
#include "worker/data/transforms/policies.h"
#include "worker/data/transforms/role.h"

// The magnitudes of the highest bin.
typedef struct {
    double shear, rotation, enhancement;
    double shift_share, shift_pixels; // of the side, or else fixed
    int most_bits, lost_bits;         // of Posterize
} limits;

static const limits usual_limits = {0.3, 30, 0.9, 150.0 / 331, 0, 8, 4};
static const limits wide_limits = {0.99, 135, 0.99, 0, 32, 8, 6};
static const limits mix_limits = {0.3, 30, 0.9, 1.0 / 3, 0, 4, 4};

enum { POLICY_BINS = 10, CHOICES = XL_EQUALIZE + 1 };

typedef struct {
    xl_object object;
    int interpolation;
    xl_numbers fill;
    int policy;
    int64_t num_ops, magnitude, num_magnitude_bins;
    int64_t severity, mixture_width, chain_depth;
    double alpha;
    bool all_ops;
} augmenter;

#define SHARED_OPTIONS(word) \
    XL_WARP_OPTION(augmenter, word), XL_FILL_OPTION(augmenter, .required = false)
#define BINS_OPTION                                                            \
    XL_INTEGER(augmenter, num_magnitude_bins, "How many magnitudes there are", \
               .range = "[2, 65536]", .fallback = "31")

// torch.linspace, which counts from the nearer end.
static float spaced(double first, double last, int bin, int bins) {
    const float step = ((float)last - (float)first) / (float)(bins - 1);
    return bin < bins / 2 ? fmaf(step, (float)bin, (float)first)
                          : fmaf(-step, (float)(bins - 1 - bin), (float)last);
}

static float magnitude_of(const limits *most, xl_operation operation, int bin, int bins,
                          const xl_image *image) {
    if (operation == XL_POSTERIZE)
        return rintf((float)most->most_bits - (float)bin / (float)((bins - 1.0) / most->lost_bits));
    if (operation == XL_SOLARIZE)
        return spaced(1, 0, bin, bins);
    const int32_t side = operation == XL_TRANSLATE_X ? image->width : image->height;
    double last = operation == XL_ROTATE ? most->rotation : most->enhancement;
    if (operation == XL_SHEAR_X || operation == XL_SHEAR_Y)
        last = most->shear;
    if (operation == XL_TRANSLATE_X || operation == XL_TRANSLATE_Y)
        last = most->shift_share * side + most->shift_pixels;
    return spaced(0, last, bin, bins);
}

static void move_pixels(const augmenter *self, xl_operation operation, double magnitude,
                        xl_host_sample *sample) {
    const xl_image *image = &sample->image;
    xl_affine affine = {.scale = 1};
    if (operation == XL_TRANSLATE_X || operation == XL_TRANSLATE_Y) {
        affine.shift[operation - XL_TRANSLATE_X] = trunc(magnitude);
    } else if (operation != XL_ROTATE) {
        affine.shear[operation - XL_SHEAR_X] = atan(magnitude) * (180 / M_PI);
        affine.centre[0] = -image->width / 2.0;
        affine.centre[1] = -image->height / 2.0;
    }
    const bool bilinear = self->interpolation == XL_BILINEAR;
    xl_warp warp = operation == XL_ROTATE
                       ? xl_rotation_warp(image, magnitude, NULL, false, bilinear)
                       : xl_affine_warp(image, affine);
    warp.bilinear |= bilinear && operation != XL_ROTATE;
    warp.fill = xl_stored_values(sample, self->fill);
    xl_warp_sample(sample, &warp);
}

static void operate(const augmenter *self, const limits *most, xl_operation operation, int bin,
                    int bins, xl_host_sample *sample) {
    static xl_adjustment *const adjustments[] = {[XL_BRIGHTNESS] = xl_adjust_brightness,
                                                 [XL_COLOR] = xl_adjust_saturation,
                                                 [XL_CONTRAST] = xl_adjust_contrast,
                                                 [XL_SHARPNESS] = xl_adjust_sharpness,
                                                 [XL_POSTERIZE] = xl_posterize,
                                                 [XL_SOLARIZE] = xl_solarize,
                                                 [XL_AUTOCONTRAST] = xl_autocontrast,
                                                 [XL_EQUALIZE] = xl_equalize,
                                                 [XL_INVERT] = xl_invert};
    if (operation == XL_UNCHANGED)
        return;
    double magnitude = magnitude_of(most, operation, bin, bins, &sample->image);
    if (operation <= XL_SHARPNESS && xl_draw_chance(sample->dice, 0.5))
        magnitude = -magnitude;
    if (operation == XL_SOLARIZE)
        magnitude *= xl_white(&sample->image);
    if (operation <= XL_ROTATE)
        move_pixels(self, operation, magnitude, sample);
    else
        adjustments[operation](sample, magnitude + (operation <= XL_SHARPNESS));
}

static int draw_bin(xl_dice *dice, xl_operation operation, int64_t end) {
    const bool has_magnitude = operation != XL_UNCHANGED && operation <= XL_SOLARIZE;
    return has_magnitude ? xl_draw_integer(dice, 0, (int32_t)end) : 0;
}

static xl_status check(const void *self, xl_image_form *form) {
    XL_TRY(xl_check_colours(self, form));
    return xl_check_fill(self, ((const augmenter *)self)->fill, form);
}

static const xl_option auto_options[] = {
    XL_CHOICE(augmenter, policy, "The dataset on which it was learned", .fallback = "imagenet",
              .words =
                  XL_WORDS("imagenet AutoAugmentPolicy.IMAGENET",
                           "cifar10 AutoAugmentPolicy.CIFAR10", "svhn AutoAugmentPolicy.SVHN")),
    SHARED_OPTIONS("nearest"),
    {0},
};

static xl_status apply_policy(const void *transform, xl_host_sample *sample) {
    const augmenter *self = transform;
    const xl_policy_step *steps =
        xl_policies[self->policy][xl_draw_integer(sample->dice, 0, XL_SUBPOLICIES)];
    for (int i = 0; i < 2 && !sample->dice->without_chance; i++)
        if (xl_draw_chance(sample->dice, steps[i].tenths / 10.0))
            operate(self, &usual_limits, steps[i].operation, steps[i].bin, POLICY_BINS, sample);
    return XL_OK;
}

static const xl_option rand_options[] = {
    XL_INTEGER(augmenter, num_ops, "How many operations are applied", .range = "[0, 1000]",
               .fallback = "2"),
    XL_INTEGER(augmenter, magnitude, "The bin of all of them", .range = XL_NOT_NEGATIVE,
               .fallback = "9"),
    BINS_OPTION,
    SHARED_OPTIONS("nearest"),
    {0},
};

static xl_status settle_rand(void *transform, xl_arena *arena) {
    const augmenter *self = transform;
    if (self->magnitude >= self->num_magnitude_bins)
        return xl_fail_option(self, "magnitude", "must be below num_magnitude_bins, %d: lower it",
                              (int)self->num_magnitude_bins);
    return XL_OK;
}

static xl_status apply_rand(const void *transform, xl_host_sample *sample) {
    const augmenter *self = transform;
    const uint64_t mark = xl_pool_mark(sample->pool);
    for (int i = 0; i < self->num_ops && !sample->dice->without_chance; i++) {
        operate(self, &usual_limits, xl_draw_integer(sample->dice, 0, CHOICES),
                (int)self->magnitude, (int)self->num_magnitude_bins, sample);
        xl_pool_release(sample->pool, mark, &sample->image, &sample->target);
    }
    return XL_OK;
}

static const xl_option trivial_options[] = {BINS_OPTION, SHARED_OPTIONS("nearest"), {0}};

static xl_status apply_trivial(const void *transform, xl_host_sample *sample) {
    const augmenter *self = transform;
    if (sample->dice->without_chance)
        return XL_OK;
    const xl_operation operation = xl_draw_integer(sample->dice, 0, CHOICES);
    const int bin = draw_bin(sample->dice, operation, self->num_magnitude_bins);
    operate(self, &wide_limits, operation, bin, (int)self->num_magnitude_bins, sample);
    return XL_OK;
}

static const xl_option mix_options[] = {
    XL_INTEGER(augmenter, severity, "Bins, out of 10, that magnitudes come from",
               .range = "[1, 10]", .fallback = "3"),
    XL_INTEGER(augmenter, mixture_width, "How many chains are mixed", .range = "[1, 1000]",
               .fallback = "3"),
    XL_INTEGER(augmenter, chain_depth, "Operations in a chain; below 1, from 1 to 3 at random",
               .range = "[-1000, 1000]", .fallback = "-1"),
    XL_NUMBER(augmenter, alpha, "Of the Dirichlet distributions of the weights",
              .range = "[1e-6, 1e6]", .fallback = "1.0"),
    XL_FLAG(augmenter, all_ops, "Includes brightness, colour, contrast and sharpness",
            .fallback = "true"),
    SHARED_OPTIONS("bilinear"),
    {0},
};

static void run_chain(const augmenter *self, xl_host_sample *sample) {
    static const xl_operation operations[] = {
        XL_SHEAR_X,   XL_SHEAR_Y,  XL_TRANSLATE_X,  XL_TRANSLATE_Y, XL_ROTATE,
        XL_POSTERIZE, XL_SOLARIZE, XL_AUTOCONTRAST, XL_EQUALIZE,    XL_BRIGHTNESS,
        XL_COLOR,     XL_CONTRAST, XL_SHARPNESS};
    const int choices = XL_COUNT_OF(operations) - (self->all_ops ? 0 : 4);
    const int64_t depth =
        self->chain_depth > 0 ? self->chain_depth : xl_draw_integer(sample->dice, 1, 4);
    const uint64_t mark = xl_pool_mark(sample->pool);
    for (int i = 0; i < depth; i++) {
        const xl_operation operation = operations[xl_draw_integer(sample->dice, 0, choices)];
        const int bin = draw_bin(sample->dice, operation, self->severity);
        operate(self, &mix_limits, operation, bin, POLICY_BINS, sample);
        xl_pool_release(sample->pool, mark, &sample->image, NULL);
    }
}

static xl_status apply_mix(const void *transform, xl_host_sample *sample) {
    const augmenter *self = transform;
    if (sample->target.pixels)
        return xl_fail_option(self, NULL,
                              "AugMix blends images that moved in different ways, so it cannot "
                              "move a target with them: use RandAugment");
    if (sample->dice->without_chance)
        return XL_OK;
    float shares[2];
    float *weights = XL_POOL_ARRAY(sample->pool, float, self->mixture_width);
    xl_draw_shares(sample->dice, self->alpha, shares, 2);
    xl_draw_shares(sample->dice, self->alpha, weights, (int)self->mixture_width);
    const xl_image sum = xl_convert_image(sample->pool, &sample->image, XL_F32, shares[0]);
    const uint64_t mark = xl_pool_mark(sample->pool);
    for (int i = 0; i < self->mixture_width; i++) {
        xl_host_sample changed = *sample;
        run_chain(self, &changed);
        xl_add_weighted(&sum, &changed.image, weights[i] * shares[1]);
        xl_pool_release(sample->pool, mark, NULL, NULL);
    }
    sample->image =
        sample->image.dtype == XL_U8 ? xl_convert_image(sample->pool, &sum, XL_U8, 1) : sum;
    return XL_OK;
}

#define AUGMENTER(name, text, function, ...)                                          \
    {.component = {&xl_transform_kind, name, .help = text, .size = sizeof(augmenter), \
                   __VA_ARGS__},                                                      \
     .apply = (function),                                                             \
     .check = check,                                                                  \
     .random = true,                                                                  \
     .role = &xl_geometric_role}

const xl_transform_type xl_auto_augment =
    AUGMENTER("AutoAugment", "Applies two operations of a learned policy", apply_policy,
              .options = auto_options);
const xl_transform_type xl_rand_augment =
    AUGMENTER("RandAugment", "Applies random operations of one magnitude", apply_rand,
              .options = rand_options, .settle = settle_rand);
const xl_transform_type xl_trivial_augment_wide =
    AUGMENTER("TrivialAugmentWide", "Applies one random operation of a random magnitude",
              apply_trivial, .options = trivial_options);
const xl_transform_type xl_aug_mix =
    AUGMENTER("AugMix", "Blends the image with chains of random operations", apply_mix,
              .options = mix_options);
