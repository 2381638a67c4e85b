// RandomCrop, CenterCrop, Pad, RandomHorizontalFlip and RandomVerticalFlip.
#include <inttypes.h>

#include "worker/data/transforms/role.h"

enum { DOWN, ACROSS };

static const xl_transform_role move_role = {.is_move = true};

// Appends a move that changes nothing yet.
static xl_status begin_move(const void *transform, xl_pipeline *pipeline, xl_move **move) {
    const xl_shape sample = pipeline->sample;
    if (sample.rank < 3)
        return xl_fail_not_image(transform, sample);
    if (pipeline->moves.count == XL_MAX_MOVES)
        return xl_fail_option(transform, NULL,
                              "a list may end with at most %d crops and flips: remove some",
                              XL_MAX_MOVES);
    *move = &pipeline->moves.items[pipeline->moves.count++];
    for (int axis = DOWN; axis <= ACROSS; axis++) {
        const int32_t size = (int32_t)sample.size[sample.rank - 2 + axis];
        (*move)->axes[axis] = (xl_axis_move){.inputs = size, .outputs = size};
    }
    return XL_OK;
}

typedef struct {
    xl_object object;
    xl_integers size, padding;
    bool pad_if_needed;
    xl_numbers fill;
    int padding_mode;
} crop;

#define PADDING_OPTION(...)                                                                 \
    XL_INTEGERS(crop, padding,                                                              \
                "One for all sides, [sides, top and bottom] or [left, top, right, bottom]", \
                __VA_ARGS__)
#define EDGE_OPTIONS                                                                \
    XL_FILL_OPTION(crop, .fallback = "0"),                                          \
        XL_CHOICE(crop, padding_mode, "What padding holds", .fallback = "constant", \
                  .words = XL_WORDS("constant", "edge", "reflect", "symmetric"))

static const xl_option center_crop_options[] = {XL_SIZE_OPTION(crop), {0}};

static const xl_option random_crop_options[] = {
    XL_SIZE_OPTION(crop),
    PADDING_OPTION(.range = "[0, 65536]"),
    XL_FLAG(crop, pad_if_needed, "Pads an image that is smaller than `size`", .fallback = "false"),
    EDGE_OPTIONS,
    {0},
};

static const xl_option pad_options[] = {
    PADDING_OPTION(.range = "[-65536, 65536]", .required = true),
    EDGE_OPTIONS,
    {0},
};

static const xl_edge edges[] = {XL_EDGE_CONSTANT, XL_EDGE_REPLICATE, XL_EDGE_REFLECT,
                                XL_EDGE_SYMMETRIC};

// The fill is a value at this point of the pipeline, so later transforms apply to it too.
static xl_status finish_move(const crop *self, const int64_t size[2], xl_numbers fill,
                             xl_pipeline *pipeline) {
    const int index = pipeline->moves.count - 1;
    for (int axis = DOWN; axis <= ACROSS; axis++) {
        pipeline->moves.items[index].axes[axis].outputs = (int32_t)size[axis];
        pipeline->sample.size[pipeline->sample.rank - 2 + axis] = size[axis];
    }
    if (self->size.count && xl_elements(pipeline->sample) > INT32_MAX)
        return xl_fail_option(self, "size", "a sample must stay below 2^31 elements: lower it");
    XL_TRY(xl_check_pixel_values(self, "fill", fill, pipeline));
    const double unit = pipeline->in_unit_range && pipeline->byte_units ? 255 : 1;
    for (int64_t i = 0; i < pipeline->channels; i++) {
        const double value = fill.count ? fill.items[i % fill.count] / unit : 0;
        pipeline->fills[index * pipeline->channels + i] =
            (float)(value / pipeline->scale[i] + pipeline->centre[i]);
    }
    return XL_OK;
}

// `side` is 0 before the image, and 1 after it.
static int64_t padding_of(const crop *self, int axis, int side) {
    const xl_integers padding = self->padding;
    return padding.count ? padding.items[(ACROSS - axis + 2 * side) % padding.count] : 0;
}

static xl_status begin_padding(const crop *self, xl_pipeline *pipeline, xl_move **move) {
    if (self->padding.count == 3 || self->padding.count > 4)
        return xl_fail_option(self, "padding", "has %d values: give 1, 2 or 4",
                              self->padding.count);
    XL_TRY(begin_move(self, pipeline, move));
    XL_TRY(xl_check_per_channel(self, "fill", self->fill.count, pipeline));
    (*move)->edge = edges[self->padding_mode];
    return XL_OK;
}

static xl_status pad_axis(const crop *self, int64_t before, int64_t after, xl_axis_move *move) {
    const int64_t widest = xl_widest_padding(edges[self->padding_mode], move->inputs);
    if (xl_max(before, after) > widest)
        return xl_fail_option(self, "padding_mode",
                              "can add at most %" PRId64
                              " to each side of an axis of %d, not %" PRId64
                              ": pad less, or use constant or edge",
                              widest, move->inputs, xl_max(before, after));
    move->first = (int32_t)-before;
    return XL_OK;
}

static xl_status place_at_random(const crop *self, int axis, xl_axis_move *move) {
    const int64_t size = self->size.items[axis];
    const int64_t before = padding_of(self, axis, 0);
    const int64_t after = padding_of(self, axis, 1);
    const int64_t lacking = xl_max(size - (before + move->inputs + after), 0);
    if (lacking && !self->pad_if_needed)
        return xl_fail_option(self, "size",
                              "is %" PRId64 ", but the padded image has only %" PRId64
                              ": lower it, pad more, or set pad_if_needed",
                              size, size - lacking);
    move->choices =
        (int32_t)xl_min(before + move->inputs + after + 2 * lacking - size + 1, INT32_MAX);
    return pad_axis(self, before + lacking, after + lacking, move);
}

static xl_status append_random_crop(const void *transform, xl_pipeline *pipeline) {
    const crop *self = transform;
    xl_move *move = NULL;
    XL_TRY(begin_padding(self, pipeline, &move));
    for (int axis = DOWN; axis <= ACROSS; axis++)
        XL_TRY(place_at_random(self, axis, &move->axes[axis]));
    return finish_move(self, self->size.items, self->fill, pipeline);
}

static xl_status append_pad(const void *transform, xl_pipeline *pipeline) {
    const crop *self = transform;
    xl_move *move = NULL;
    XL_TRY(begin_padding(self, pipeline, &move));
    int64_t size[2];
    for (int axis = DOWN; axis <= ACROSS; axis++) {
        const int64_t before = padding_of(self, axis, 0);
        const int64_t after = padding_of(self, axis, 1);
        size[axis] = xl_min(before + move->axes[axis].inputs + after, INT32_MAX);
        if (size[axis] < 1)
            return xl_fail_option(self, "padding", "leaves nothing of an axis of %d: cut less",
                                  move->axes[axis].inputs);
        XL_TRY(pad_axis(self, before, after, &move->axes[axis]));
    }
    return finish_move(self, size, self->fill, pipeline);
}

static xl_status append_center_crop(const void *transform, xl_pipeline *pipeline) {
    const crop *self = transform;
    xl_move *move = NULL;
    XL_TRY(begin_move(self, pipeline, &move));
    for (int axis = DOWN; axis <= ACROSS; axis++) {
        // torchvision rounds half a margin to even, and half a padding down.
        const double half = (double)(move->axes[axis].inputs - self->size.items[axis]) / 2;
        move->axes[axis].first = (int32_t)(half > 0 ? rint(half) : half);
    }
    return finish_move(self, self->size.items, (xl_numbers){0}, pipeline);
}

const xl_transform_type xl_random_crop = {
    .component = {&xl_transform_kind, "RandomCrop", .help = "Pads, then cuts at a random place",
                  .size = sizeof(crop), .options = random_crop_options},
    .append = append_random_crop,
    .random = true,
    .role = &move_role,
};

const xl_transform_type xl_center_crop = {
    .component = {&xl_transform_kind, "CenterCrop", .help = "Cuts out the middle",
                  .size = sizeof(crop), .options = center_crop_options},
    .append = append_center_crop,
    .role = &move_role,
};

const xl_transform_type xl_pad_transform = {
    .component = {&xl_transform_kind, "Pad", .help = "Adds a border; a negative one cuts",
                  .size = sizeof(crop), .options = pad_options},
    .append = append_pad,
    .role = &move_role,
};

typedef struct {
    xl_object object;
    double p;
} flip;

static const xl_option flip_options[] = {
    XL_NUMBER(flip, p, "Chance of a flip", .range = "[0, 1]", .fallback = "0.5"),
    {0},
};

static xl_status append_flip(const flip *self, int axis, xl_pipeline *pipeline) {
    xl_move *move = NULL;
    XL_TRY(begin_move(self, pipeline, &move));
    move->axes[axis].flip_probability = (float)self->p;
    return XL_OK;
}

static xl_status append_horizontal_flip(const void *transform, xl_pipeline *pipeline) {
    return append_flip(transform, ACROSS, pipeline);
}

static xl_status append_vertical_flip(const void *transform, xl_pipeline *pipeline) {
    return append_flip(transform, DOWN, pipeline);
}

const xl_transform_type xl_horizontal_flip = {
    .component = {&xl_transform_kind, "RandomHorizontalFlip", .help = "May swap left and right",
                  .size = sizeof(flip), .options = flip_options},
    .append = append_horizontal_flip,
    .random = true,
    .role = &move_role,
};

const xl_transform_type xl_vertical_flip = {
    .component = {&xl_transform_kind, "RandomVerticalFlip", .help = "May swap top and bottom",
                  .size = sizeof(flip), .options = flip_options},
    .append = append_vertical_flip,
    .random = true,
    .role = &move_role,
};
