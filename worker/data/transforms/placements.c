// FiveCrop, TenCrop and RandomZoomOut, whose boxes follow from each image's size.
#include "worker/data/transforms/role.h"

extern const xl_transform_type xl_five_crop, xl_ten_crop;

typedef struct {
    xl_object object;
    xl_integers size;
    bool vertical_flip;
    bool is_fixed; // to the crop `shown`
    int shown;
} corner_crop;

static const xl_option five_options[] = {XL_SIZE_OPTION(corner_crop), {0}};

static const xl_option ten_options[] = {
    XL_SIZE_OPTION(corner_crop),
    XL_FLAG(corner_crop, vertical_flip, "The second five are upside down, rather than mirrored",
            .fallback = "false"),
    {0},
};

static xl_status check_corners(const void *transform, xl_image_form *form) {
    const corner_crop *self = transform;
    const int64_t *size = self->size.items;
    if (form->height && (size[0] > form->height || size[1] > form->width))
        return xl_fail_option(self, "size",
                              "is larger than an image of %d x %d: lower it, or Resize first",
                              form->height, form->width);
    form->height = (int32_t)size[0];
    form->width = (int32_t)size[1];
    return XL_OK;
}

static int count_corners(const xl_object *transform) {
    if (transform->component == &xl_five_crop.component)
        return 5;
    return transform->component == &xl_ten_crop.component ? 10 : 0;
}

// A batch keeps its size, so a sample shows one of its crops. They count in torchvision's order.
static xl_status show_one_crop(const void *transform, xl_host_sample *sample) {
    enum { MIDDLE = 4 };
    const corner_crop *self = transform;
    int drawn = self->is_fixed ? self->shown : MIDDLE;
    if (!self->is_fixed && !sample->dice->without_chance)
        drawn = xl_draw_integer(sample->dice, 0, count_corners(transform));
    const int corner = drawn % 5;
    xl_placed_move move = {0};
    move.flipped[!self->vertical_flip] = drawn > MIDDLE;
    for (int axis = 0; axis < 2; axis++) {
        move.outputs[axis] = (int32_t)self->size.items[axis];
        const int32_t margin =
            (axis ? sample->image.width : sample->image.height) - move.outputs[axis];
        const bool far = axis ? corner % 2 : corner / 2;
        const int32_t first = corner == MIDDLE ? (int32_t)rint(margin / 2.0) : far * margin;
        move.first[axis] = move.flipped[axis] ? margin - first : first;
    }
    xl_move_sample(sample, &move, NULL);
    return XL_OK;
}

// A container that leaves it to chance whether a crop applies is not entered.
static void fix_crop(xl_arena *arena, xl_objects transforms, int crop, xl_objects *fixed,
                     int *crops) {
    for (int i = 0; i < transforms.count; i++) {
        xl_object *transform = transforms.items[i];
        if (!*crops && count_corners(transform)) {
            *crops = count_corners(transform);
            corner_crop *copy = xl_duplicate(arena, transform, sizeof *copy);
            copy->is_fixed = true;
            copy->shown = crop;
            transform = &copy->object;
        }
        if (xl_role_of(transform)->in_order)
            fix_crop(arena, xl_inner_transforms(transform), crop, fixed, crops);
        else
            XL_PUSH(arena, *fixed, transform);
    }
}

int xl_with_one_crop(xl_arena *arena, xl_objects transforms, int crop, xl_objects *fixed) {
    int crops = 0;
    *fixed = (xl_objects){0};
    fix_crop(arena, transforms, crop, fixed, &crops);
    return crops;
}

const xl_transform_type xl_five_crop = {
    .component = {&xl_transform_kind, "FiveCrop",
                  .help = "The four corners and the middle: training draws one, and evaluation "
                          "averages the outputs",
                  .size = sizeof(corner_crop), .options = five_options},
    .apply = show_one_crop,
    .check = check_corners,
    .random = true,
    .role = &xl_geometric_role,
};

const xl_transform_type xl_ten_crop = {
    .component = {&xl_transform_kind, "TenCrop", .help = "FiveCrop's crops and their flips",
                  .size = sizeof(corner_crop), .options = ten_options},
    .apply = show_one_crop,
    .check = check_corners,
    .random = true,
    .role = &xl_geometric_role,
};

typedef struct {
    xl_object object;
    xl_numbers fill, side_range;
    double p;
} zoom_out;

static const xl_option zoom_options[] = {
    XL_FILL_OPTION(zoom_out, .fallback = "0", .nullable = true),
    XL_NUMBERS(zoom_out, side_range, "Range of the canvas's side over the image's", .length = 2,
               .range = "[1, 1000]", .fallback = "[1.0, 4.0]"),
    XL_CHANCE_OPTION(zoom_out, "0.5"),
    {0},
};

static xl_status check_zoom(const void *transform, xl_image_form *form) {
    const zoom_out *self = transform;
    XL_TRY(xl_check_range(self, "side_range", self->side_range));
    XL_TRY(xl_check_fill(self, self->fill, form));
    const double most = self->side_range.items[1];
    XL_TRY(xl_check_image_size(self, form->channels, (int64_t)ceil(form->height * most),
                               (int64_t)ceil(form->width * most)));
    return xl_forget_size(self, form);
}

static xl_status apply_zoom(const void *transform, xl_host_sample *sample) {
    const zoom_out *self = transform;
    if (!xl_draw_chance(sample->dice, self->p))
        return XL_OK;
    const float factor = xl_draw_along(sample->dice, self->side_range);
    xl_placed_move move = {.edge = XL_EDGE_CONSTANT};
    for (int axis = 1; axis >= 0; axis--) {
        const int32_t size = axis ? sample->image.width : sample->image.height;
        move.outputs[axis] = (int32_t)((float)size * factor);
        move.first[axis] =
            -(int32_t)((float)(move.outputs[axis] - size) * xl_draw_uniform(sample->dice, 0, 1));
    }
    xl_move_sample(sample, &move, xl_stored_values(sample, self->fill));
    return XL_OK;
}

const xl_transform_type xl_random_zoom_out = {
    .component = {&xl_transform_kind, "RandomZoomOut",
                  .help = "May put the image somewhere on a larger canvas",
                  .size = sizeof(zoom_out), .options = zoom_options},
    .apply = apply_zoom,
    .check = check_zoom,
    .random = true,
    .role = &xl_geometric_role,
};
