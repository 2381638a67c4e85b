// RandomRotation, RandomAffine, RandomPerspective and ElasticTransform.
#include "worker/data/transforms/role.h"

// The first member of each one's state.
typedef struct {
    xl_object object;
    int interpolation;
    xl_numbers fill;
} warper;

#define WARPER_OPTIONS(word) \
    XL_WARP_OPTION(warper, word), XL_FILL_OPTION(warper, .fallback = "0", .nullable = true)

static xl_status check_warper(const void *self, xl_image_form *form) {
    return xl_check_fill(self, ((const warper *)self)->fill, form);
}

static xl_status finish_warp(const warper *self, xl_warp warp, xl_host_sample *sample) {
    XL_TRY(xl_check_image_size(self, sample->image.channels, warp.height, warp.width));
    warp.fill = xl_stored_values(sample, self->fill);
    xl_warp_sample(sample, &warp);
    return XL_OK;
}

typedef struct {
    warper warper;
    xl_numbers degrees, center, translate, scale, shear;
    bool expand;
} affine;

#define TURN_OPTIONS                                                                          \
    XL_NUMBERS(affine, degrees, "Range of the angle; one number goes both ways",              \
               .range = "[-1e6, 1e6]", .required = true),                                     \
        XL_NUMBERS(affine, center, "[x, y] from the top left corner; the middle if left out", \
                   .length = 2, .range = "[-1e6, 1e6]"),                                      \
        WARPER_OPTIONS("nearest")

static const xl_option rotation_options[] = {
    TURN_OPTIONS,
    XL_FLAG(affine, expand, "Grows the output until it holds all of the image",
            .fallback = "false"),
    {0},
};

static const xl_option affine_options[] = {
    TURN_OPTIONS,
    XL_NUMBERS(affine, translate, "The largest shift, as shares of [width, height]", .length = 2,
               .range = "[0, 1]"),
    XL_NUMBERS(affine, scale, "Range of the scale", .length = 2, .range = "(0, inf)"),
    XL_NUMBERS(affine, shear, "Range of the shear along x, in degrees; two more are y's",
               .range = "[-180, 180]"),
    {0},
};

static xl_status settle_affine(void *transform, xl_arena *arena) {
    const affine *self = transform;
    XL_TRY(xl_check_range(self, "degrees", self->degrees));
    XL_TRY(xl_check_range(self, "scale", self->scale));
    if (self->shear.count != 4)
        return xl_check_range(self, "shear", self->shear);
    XL_TRY(xl_check_range(self, "shear", (xl_numbers){self->shear.items, 2}));
    return xl_check_range(self, "shear", (xl_numbers){self->shear.items + 2, 2});
}

static xl_warp rotation_by(const affine *self, const xl_image *image, double angle) {
    return xl_rotation_warp(image, angle, self->center.count ? self->center.items : NULL,
                            self->expand, self->warper.interpolation == XL_BILINEAR);
}

static xl_status check_rotation(const void *transform, xl_image_form *form) {
    const affine *self = transform;
    XL_TRY(check_warper(self, form));
    if (!self->expand || !form->height)
        return XL_OK;
    const double *degrees = self->degrees.items;
    if (self->degrees.count == 1 ? degrees[0] != 0 : degrees[0] != degrees[1])
        return xl_forget_size(self, form);
    const xl_image image = {.height = form->height, .width = form->width};
    const xl_warp warp = rotation_by(self, &image, (float)degrees[0]);
    form->height = warp.height;
    form->width = warp.width;
    return XL_OK;
}

// The middle of a range such as [0, 180] would distort every image that is to be left alone.
static float draw_amount(xl_dice *dice, xl_numbers range, float neutral) {
    const bool is_fixed = range.count == 2 && range.items[0] == range.items[1];
    return dice->without_chance && !is_fixed ? neutral : xl_draw_around(dice, range, 0, -INFINITY);
}

static xl_status apply_rotation(const void *transform, xl_host_sample *sample) {
    const affine *self = transform;
    const double angle = draw_amount(sample->dice, self->degrees, 0);
    return finish_warp(transform, rotation_by(self, &sample->image, angle), sample);
}

static xl_status apply_affine(const void *transform, xl_host_sample *sample) {
    const affine *self = transform;
    const double size[] = {sample->image.width, sample->image.height};
    xl_affine drawn = {draw_amount(sample->dice, self->degrees, 0), 1};
    for (int i = 0; i < 2 && self->translate.count; i++) {
        const double most = self->translate.items[i] * size[i];
        drawn.shift[i] = rintf(xl_draw_uniform(sample->dice, -most, most));
    }
    if (self->scale.count)
        drawn.scale = draw_amount(sample->dice, self->scale, 1);
    for (int i = 0; i < self->shear.count; i += 2) {
        const xl_numbers range = {self->shear.items + i, (int)xl_min(self->shear.count, 2)};
        drawn.shear[i / 2] = draw_amount(sample->dice, range, 0);
    }
    for (int i = 0; i < 2 && self->center.count; i++)
        drawn.centre[i] = self->center.items[i] - size[i] / 2;
    xl_warp warp = xl_affine_warp(&sample->image, drawn);
    warp.bilinear = self->warper.interpolation == XL_BILINEAR;
    return finish_warp(transform, warp, sample);
}

const xl_transform_type xl_random_rotation = {
    .component = {&xl_transform_kind, "RandomRotation", .help = "Turns by a random angle",
                  .size = sizeof(affine), .options = rotation_options, .settle = settle_affine},
    .apply = apply_rotation,
    .check = check_rotation,
    .random = true,
    .role = &xl_geometric_role,
};

const xl_transform_type xl_random_affine = {
    .component = {&xl_transform_kind, "RandomAffine",
                  .help = "Turns, shifts, scales and shears at random", .size = sizeof(affine),
                  .options = affine_options, .settle = settle_affine},
    .apply = apply_affine,
    .check = check_warper,
    .random = true,
    .role = &xl_geometric_role,
};

typedef struct {
    warper warper;
    double distortion_scale, p;
} perspective;

static const xl_option perspective_options[] = {
    XL_NUMBER(perspective, distortion_scale, "How far a corner may move towards the middle",
              .range = "[0, 1]", .fallback = "0.5"),
    XL_CHANCE_OPTION(perspective, "0.5"),
    WARPER_OPTIONS("bilinear"),
    {0},
};

// The projection that takes the unit square's corners, clockwise from the top left, to those given.
static void project_square(double corners[4][2], double matrix[3][3]) {
    double right[2];
    double bottom[2];
    double skew[2];
    for (int i = 0; i < 2; i++) {
        right[i] = corners[1][i] - corners[2][i];
        bottom[i] = corners[3][i] - corners[2][i];
        skew[i] = corners[0][i] - corners[1][i] - bottom[i];
    }
    const double area = right[0] * bottom[1] - bottom[0] * right[1];
    matrix[2][0] = (skew[0] * bottom[1] - bottom[0] * skew[1]) / area;
    matrix[2][1] = (right[0] * skew[1] - skew[0] * right[1]) / area;
    matrix[2][2] = 1;
    for (int i = 0; i < 2; i++) {
        matrix[i][0] = corners[1][i] * (1 + matrix[2][0]) - corners[0][i];
        matrix[i][1] = corners[3][i] * (1 + matrix[2][1]) - corners[0][i];
        matrix[i][2] = corners[0][i];
    }
}

// Returns false if the corners enclose nothing.
static bool invert_projection(const xl_image *image, double corners[4][2], xl_warp *warp) {
    double forward[3][3];
    project_square(corners, forward);
    const double size[] = {image->width, image->height};
    const double last = forward[0][0] * forward[1][1] - forward[0][1] * forward[1][0];
    bool finite = true;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *next = forward[(column + 1) % 3];
            const double *after = forward[(column + 2) % 3];
            const double entry = (next[(row + 1) % 3] * after[(row + 2) % 3] -
                                  next[(row + 2) % 3] * after[(row + 1) % 3]) /
                                 last;
            warp->matrix[row][column] =
                row < 2 ? (float)(entry * (size[row] - 1)) / (float)(size[row] / 2) : (float)entry;
            finite &= isfinite(entry);
        }
    return finite;
}

static xl_status apply_perspective(const void *transform, xl_host_sample *sample) {
    const perspective *self = transform;
    const xl_image *image = &sample->image;
    if (!xl_draw_chance(sample->dice, self->p) || sample->dice->without_chance)
        return XL_OK;
    double corners[4][2];
    for (int corner = 0; corner < 4; corner++)
        for (int i = 0; i < 2; i++) {
            const int32_t size = i ? image->height : image->width;
            const int32_t choices = (int32_t)(self->distortion_scale * (size >> 1)) + 1;
            const bool far = i ? corner >= 2 : corner == 1 || corner == 2;
            const int32_t low = far ? size - choices : 0;
            corners[corner][i] = xl_draw_integer(sample->dice, low, low + choices);
        }
    xl_warp warp = {image->height, image->width, .origin = {0.5F, 0.5F},
                    .bilinear = self->warper.interpolation == XL_BILINEAR};
    return invert_projection(image, corners, &warp) ? finish_warp(transform, warp, sample) : XL_OK;
}

const xl_transform_type xl_random_perspective = {
    .component = {&xl_transform_kind, "RandomPerspective", .help = "May move each corner inwards",
                  .size = sizeof(perspective), .options = perspective_options},
    .apply = apply_perspective,
    .check = check_warper,
    .random = true,
    .role = &xl_geometric_role,
};

typedef struct {
    warper warper;
    xl_numbers alpha, sigma;
} elastic;

static const xl_option elastic_options[] = {
    XL_NUMBERS(elastic, alpha, "Size of the shifts: one, or [x, y]", .fallback = "50.0"),
    XL_NUMBERS(elastic, sigma, "Their smoothness: one, or [x, y]", .range = "[0, 8192]",
               .fallback = "5.0"),
    WARPER_OPTIONS("bilinear"),
    {0},
};

static int smoothing_size(double sigma) {
    return (int)(8 * sigma + 1) | 1;
}

static xl_status check_elastic(const void *transform, xl_image_form *form) {
    const elastic *self = transform;
    XL_TRY(xl_check_pair(self, "alpha", self->alpha.count));
    XL_TRY(xl_check_pair(self, "sigma", self->sigma.count));
    const int size =
        smoothing_size(fmax(self->sigma.items[0], self->sigma.items[self->sigma.count - 1]));
    XL_TRY(xl_check_blur(self, "sigma", (int[]){size, size}, form));
    return check_warper(self, form);
}

static const float *draw_shifts(const elastic *self, int axis, const xl_host_sample *sample) {
    xl_image field =
        xl_new_image(sample->pool, XL_F32, 1, sample->image.height, sample->image.width);
    const int64_t count = (int64_t)field.height * field.width;
    xl_draw_uniforms(sample->dice, field.pixels, count);
    for (int64_t i = 0; i < count; i++)
        ((float *)field.pixels)[i] = ((float *)field.pixels)[i] * 2 - 1;
    const double sigmas[] = {self->sigma.items[0], self->sigma.items[self->sigma.count - 1]};
    const int size = smoothing_size(sigmas[axis]);
    field = xl_blur(sample->pool, &field, (int[]){size, size}, sigmas);
    const double alpha = self->alpha.items[axis % self->alpha.count];
    const float factor = (float)(alpha / (axis ? field.height : field.width));
    return xl_convert_image(sample->pool, &field, XL_F32, factor).pixels;
}

static xl_status apply_elastic(const void *transform, xl_host_sample *sample) {
    const elastic *self = transform;
    xl_warp warp = xl_affine_warp(&sample->image, (xl_affine){.scale = 1});
    warp.bilinear = self->warper.interpolation == XL_BILINEAR;
    for (int axis = 0; axis < 2; axis++)
        warp.shifts[axis] = draw_shifts(self, axis, sample);
    return finish_warp(transform, warp, sample);
}

const xl_transform_type xl_elastic_transform = {
    .component = {&xl_transform_kind, "ElasticTransform",
                  .help = "Shifts the pixels by a smooth random field", .size = sizeof(elastic),
                  .options = elastic_options},
    .apply = apply_elastic,
    .check = check_elastic,
    .random = true,
    .role = &xl_geometric_role,
};
