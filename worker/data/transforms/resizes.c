// Resize, RandomResizedCrop, RandomResize, RandomShortestSize and ScaleJitter.
#include "worker/data/transforms/role.h"

// The first member of each one's state.
typedef struct {
    xl_object object;
    int interpolation;
    bool antialias;
} resampler;

#define RESAMPLER_OPTIONS                                                                      \
    XL_CHOICE(resampler, interpolation, "How pixels are sampled", .fallback = "bilinear",      \
              .words = XL_WORDS(XL_WARP_WORDS, "bicubic 3 InterpolationMode.BICUBIC",          \
                                "nearest-exact nearest_exact InterpolationMode.NEAREST_EXACT", \
                                "lanczos 1 InterpolationMode.LANCZOS")),                       \
        XL_FLAG(resampler, antialias, "Averages all the pixels that shrink into one",          \
                .fallback = "true")
#define SIDE .range = "[1, 65536]"

static xl_status settle_resampler(void *transform, xl_arena *arena) {
    const resampler *self = transform;
    if (self->interpolation == XL_LANCZOS && !self->antialias)
        return xl_fail_option(self, "antialias", "must be true for lanczos: leave it out");
    return XL_OK;
}

static int32_t whole_side(double side) {
    return (int32_t)fmin(fmax(side, 1), INT32_MAX);
}

static xl_cut resize_box(const resampler *self, xl_box box, double height, double width) {
    return (xl_cut){box, whole_side(height), whole_side(width), self->interpolation,
                    self->antialias};
}

// Either of `shorter` and `longest` may be XL_UNSET.
static xl_cut fit_sides(const resampler *self, int32_t height, int32_t width, int64_t shorter,
                        int64_t longest) {
    int64_t small = xl_min(height, width);
    int64_t large = xl_max(height, width);
    if (shorter != XL_UNSET) {
        large = shorter * large / small;
        small = shorter;
    }
    if (longest != XL_UNSET && (shorter == XL_UNSET || large > longest)) {
        small = longest * small / large;
        large = longest;
    }
    return resize_box(self, (xl_box){0, 0, height, width},
                      (double)(width <= height ? large : small),
                      (double)(width <= height ? small : large));
}

typedef struct {
    resampler resampler;
    xl_integers size;
    int64_t max_size;
} resize;

static const xl_option resize_options[] = {
    XL_INTEGERS(resize, size, "[height, width], or the shorter side alone", SIDE),
    XL_INTEGER(resize, max_size, "A limit on the longer side; without `size`, its length", SIDE),
    RESAMPLER_OPTIONS,
    {0},
};

static xl_status settle_resize(void *transform, xl_arena *arena) {
    const resize *self = transform;
    const bool limited = self->max_size != XL_UNSET;
    if (self->size.count > 2 || (!self->size.count && !limited))
        return xl_fail_option(self, "size", "give [height, width], or the shorter side alone");
    if (limited && self->size.count == 2)
        return xl_fail_option(self, "max_size", "goes with one number as `size`: remove it");
    if (limited && self->size.count && self->max_size <= self->size.items[0])
        return xl_fail_option(self, "max_size", "must be larger than `size`: raise it");
    return settle_resampler(transform, arena);
}

static xl_cut cut_resize(const void *transform, xl_dice *dice, int32_t height, int32_t width) {
    const resize *self = transform;
    const int64_t *size = self->size.items;
    if (self->size.count == 2)
        return resize_box(transform, (xl_box){0, 0, height, width}, (double)size[0],
                          (double)size[1]);
    return fit_sides(transform, height, width, self->size.count ? size[0] : XL_UNSET,
                     self->max_size);
}

static xl_status check_resize(const void *transform, xl_image_form *form) {
    if (form->height || ((const resize *)transform)->size.count == 2) {
        const xl_cut cut = cut_resize(transform, NULL, form->height, form->width);
        form->height = cut.height;
        form->width = cut.width;
    }
    return XL_OK;
}

const xl_transform_type xl_resize = {
    .component = {&xl_transform_kind, "Resize", .help = "Scales to a size", .size = sizeof(resize),
                  .options = resize_options, .settle = settle_resize},
    .check = check_resize,
    .role = &(const xl_transform_role){.cut = cut_resize},
};

typedef struct {
    resampler resampler;
    xl_integers size;
    xl_numbers scale, ratio;
} resized_crop;

static const xl_option resized_crop_options[] = {
    XL_SIZE_OPTION(resized_crop),
    XL_NUMBERS(resized_crop, scale, "Range of the box's share of the area", .length = 2,
               .range = XL_NOT_NEGATIVE, .fallback = "[0.08, 1.0]"),
    XL_NUMBERS(resized_crop, ratio, "Range of its width over its height", .length = 2,
               .range = "(0, inf)", .fallback = "[0.75, 1.3333333333333333]"),
    RESAMPLER_OPTIONS,
    {0},
};

static xl_status settle_resized_crop(void *transform, xl_arena *arena) {
    const resized_crop *self = transform;
    XL_TRY(xl_check_range(self, "scale", self->scale));
    XL_TRY(xl_check_range(self, "ratio", self->ratio));
    return settle_resampler(transform, arena);
}

// After ten boxes that do not fit, it is the largest central one whose ratio is in range.
static xl_box draw_box(const resized_crop *self, xl_dice *dice, int32_t height, int32_t width) {
    for (int attempt = 0; attempt < 10 && !dice->without_chance; attempt++) {
        double sides[2];
        xl_draw_sides(dice, (double)height * width, self->scale, self->ratio, sides);
        if (sides[0] > 0 && sides[0] <= width && sides[1] > 0 && sides[1] <= height)
            return xl_draw_place(dice, height, width,
                                 (xl_box){0, 0, (int32_t)sides[1], (int32_t)sides[0]});
    }
    const int32_t lines = whole_side(fmin(rint(width / self->ratio.items[0]), height));
    const int32_t columns = whole_side(fmin(rint(height * self->ratio.items[1]), width));
    return (xl_box){(height - lines) / 2, (width - columns) / 2, lines, columns};
}

static xl_cut cut_resized_crop(const void *transform, xl_dice *dice, int32_t height,
                               int32_t width) {
    const resized_crop *self = transform;
    return resize_box(transform, draw_box(self, dice, height, width), (double)self->size.items[0],
                      (double)self->size.items[1]);
}

static xl_status check_resized_crop(const void *transform, xl_image_form *form) {
    const resized_crop *self = transform;
    form->height = (int32_t)self->size.items[0];
    form->width = (int32_t)self->size.items[1];
    return XL_OK;
}

const xl_transform_type xl_random_resized_crop = {
    .component = {&xl_transform_kind, "RandomResizedCrop",
                  .help = "Cuts out a random box, and scales it to a size",
                  .size = sizeof(resized_crop), .options = resized_crop_options,
                  .settle = settle_resized_crop},
    .check = check_resized_crop,
    .random = true,
    .role = &(const xl_transform_role){.cut = cut_resized_crop},
};

typedef struct {
    resampler resampler;
    int64_t min_size, max_size;
} random_resize;

static const xl_option random_resize_options[] = {
    XL_INTEGER(random_resize, min_size, "The least shorter side", SIDE, .required = true),
    XL_INTEGER(random_resize, max_size, "The shorter side stays below it", SIDE, .required = true),
    RESAMPLER_OPTIONS,
    {0},
};

static xl_status settle_random_resize(void *transform, xl_arena *arena) {
    const random_resize *self = transform;
    if (self->max_size <= self->min_size)
        return xl_fail_option(self, "max_size", "must be larger than min_size: raise it");
    return settle_resampler(transform, arena);
}

static xl_cut cut_random_resize(const void *transform, xl_dice *dice, int32_t height,
                                int32_t width) {
    const random_resize *self = transform;
    const int32_t shorter = xl_draw_integer(dice, (int32_t)self->min_size, (int32_t)self->max_size);
    return fit_sides(transform, height, width, shorter, XL_UNSET);
}

const xl_transform_type xl_random_resize = {
    .component = {&xl_transform_kind, "RandomResize",
                  .help = "Scales the shorter side to a length from a range",
                  .size = sizeof(random_resize), .options = random_resize_options,
                  .settle = settle_random_resize},
    .check = xl_forget_size,
    .random = true,
    .role = &(const xl_transform_role){.cut = cut_random_resize},
};

typedef struct {
    resampler resampler;
    xl_integers min_size;
    int64_t max_size;
} shortest_size;

static const xl_option shortest_size_options[] = {
    XL_INTEGERS(shortest_size, min_size, "The shorter sides to choose from", SIDE,
                .required = true),
    XL_INTEGER(shortest_size, max_size, "A limit on the longer side", SIDE),
    RESAMPLER_OPTIONS,
    {0},
};

static xl_cut cut_shortest_size(const void *transform, xl_dice *dice, int32_t height,
                                int32_t width) {
    const shortest_size *self = transform;
    const int64_t shorter = self->min_size.items[xl_draw_integer(dice, 0, self->min_size.count)];
    double factor = (double)shorter / fmin(height, width);
    if (self->max_size != XL_UNSET)
        factor = fmin(factor, (double)self->max_size / fmax(height, width));
    return resize_box(transform, (xl_box){0, 0, height, width}, height * factor, width * factor);
}

const xl_transform_type xl_random_shortest_size = {
    .component = {&xl_transform_kind, "RandomShortestSize",
                  .help = "Scales the shorter side to a length from a list",
                  .size = sizeof(shortest_size), .options = shortest_size_options,
                  .settle = settle_resampler},
    .check = xl_forget_size,
    .random = true,
    .role = &(const xl_transform_role){.cut = cut_shortest_size},
};

typedef struct {
    resampler resampler;
    xl_integers target_size;
    xl_numbers scale_range;
} scale_jitter;

static const xl_option scale_jitter_options[] = {
    XL_INTEGERS(scale_jitter, target_size, "[width, height] that a scale of 1 fits into",
                .length = 2, SIDE, .required = true),
    XL_NUMBERS(scale_jitter, scale_range, "Range of the scale", .length = 2, .range = "(0, 1000]",
               .fallback = "[0.1, 2.0]"),
    RESAMPLER_OPTIONS,
    {0},
};

static xl_status settle_scale_jitter(void *transform, xl_arena *arena) {
    XL_TRY(xl_check_range(transform, "scale_range", ((scale_jitter *)transform)->scale_range));
    return settle_resampler(transform, arena);
}

static xl_cut cut_scale_jitter(const void *transform, xl_dice *dice, int32_t height,
                               int32_t width) {
    const scale_jitter *self = transform;
    const int64_t *target = self->target_size.items;
    const float factor = (float)fmin((double)target[1] / height, (double)target[0] / width) *
                         xl_draw_along(dice, self->scale_range);
    return resize_box(transform, (xl_box){0, 0, height, width}, (float)height * factor,
                      (float)width * factor);
}

const xl_transform_type xl_scale_jitter = {
    .component = {&xl_transform_kind, "ScaleJitter", .help = "Scales by a random factor",
                  .size = sizeof(scale_jitter), .options = scale_jitter_options,
                  .settle = settle_scale_jitter},
    .check = xl_forget_size,
    .random = true,
    .role = &(const xl_transform_role){.cut = cut_scale_jitter},
};
