// RandomCrop, CenterCrop, RandomHorizontalFlip and RandomVerticalFlip.
#include <inttypes.h>

#include "worker/data/dataset.h"

enum { DOWN, ACROSS };

// Appends a move that changes nothing yet.
static xl_status begin_move(const void *transform, xl_pipeline *pipeline, xl_move **move) {
    const xl_shape sample = pipeline->sample;
    if (sample.rank < 3)
        return xl_fail_option(transform, NULL,
                              "%s takes samples of shape [channels, height, width], but gets %s: "
                              "remove it, or save the data with that shape",
                              ((const xl_object *)transform)->component->name,
                              xl_shape_text(sample).text);
    if (pipeline->moves.count == XL_MAX_MOVES)
        return xl_fail_option(transform, NULL,
                              "a dataset may have at most %d crops and flips: remove some",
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

#define SIZE_OPTION                                                                               \
    XL_INTEGERS(crop, size, "Height and width of the output", .length = 2, .range = "[1, 65536]", \
                .required = true)

static const xl_option center_crop_options[] = {SIZE_OPTION, {0}};

static const xl_option random_crop_options[] = {
    SIZE_OPTION,
    XL_INTEGERS(crop, padding,
                "Added first: one for all sides, [sides, top and bottom] or [left, top, right, "
                "bottom]",
                .range = "[0, 65536]"),
    XL_FLAG(crop, pad_if_needed, "Pads an image that is smaller than `size`", .fallback = "false"),
    XL_NUMBERS(crop, fill, "Constant padding's value: one for each channel, or one for all",
               .fallback = "0"),
    XL_CHOICE(crop, padding_mode, "What padding holds", .fallback = "constant",
              .words = XL_WORDS("constant", "edge", "reflect", "symmetric")),
    {0},
};

static const xl_edge edges[] = {XL_EDGE_CONSTANT, XL_EDGE_REPLICATE, XL_EDGE_REFLECT,
                                XL_EDGE_SYMMETRIC};

// The fill is a value at this point of the pipeline, so later transforms apply to it too.
static xl_status finish_crop(const crop *self, xl_numbers fill, xl_pipeline *pipeline) {
    const int index = pipeline->moves.count - 1;
    for (int axis = DOWN; axis <= ACROSS; axis++) {
        pipeline->moves.items[index].axes[axis].outputs = (int32_t)self->size.items[axis];
        pipeline->sample.size[pipeline->sample.rank - 2 + axis] = self->size.items[axis];
    }
    if (xl_elements(pipeline->sample) > INT32_MAX)
        return xl_fail_option(self, "size", "a sample must stay below 2^31 elements: lower it");
    XL_TRY(xl_check_per_channel(self, "fill", fill.count, pipeline));
    for (int64_t i = 0; i < pipeline->channels; i++) {
        const double value = fill.items[i % fill.count];
        if (pipeline->in_unit_range && (value < 0 || value > 1))
            return xl_fail_option(self, "fill",
                                  "is %s, but images have values from 0 to 1: divide it by 255",
                                  xl_number_text(value).text);
        pipeline->fills[index * pipeline->channels + i] =
            (float)(value / pipeline->scale[i] + pipeline->centre[i]);
    }
    return XL_OK;
}

static xl_status place_at_random(const crop *self, int axis, xl_edge edge, xl_axis_move *move) {
    const xl_integers padding = self->padding;
    const int64_t size = self->size.items[axis];
    int64_t before = padding.count ? padding.items[(ACROSS - axis) % padding.count] : 0;
    int64_t after = padding.count ? padding.items[(ACROSS - axis + 2) % padding.count] : 0;
    const int64_t lacking = xl_max(size - (before + move->inputs + after), 0);
    if (lacking && !self->pad_if_needed)
        return xl_fail_option(self, "size",
                              "is %" PRId64 ", but the padded image has only %" PRId64
                              ": lower it, pad more, or set pad_if_needed",
                              size, size - lacking);
    before += lacking;
    after += lacking;
    if (xl_max(before, after) > xl_widest_padding(edge, move->inputs))
        return xl_fail_option(
            self, "padding_mode",
            "can add at most %" PRId64 " to each side of an axis of %d, not %" PRId64
            ": pad less, or use constant or edge",
            xl_widest_padding(edge, move->inputs), move->inputs, xl_max(before, after));
    move->first = (int32_t)-before;
    move->choices = (int32_t)xl_min(before + move->inputs + after - size + 1, INT32_MAX);
    return XL_OK;
}

static xl_status append_random_crop(const void *transform, xl_pipeline *pipeline) {
    const crop *self = transform;
    if (self->padding.count == 3 || self->padding.count > 4)
        return xl_fail_option(self, "padding", "has %d values: give 1, 2 or 4",
                              self->padding.count);
    xl_move *move = NULL;
    XL_TRY(begin_move(self, pipeline, &move));
    move->edge = edges[self->padding_mode];
    for (int axis = DOWN; axis <= ACROSS; axis++)
        XL_TRY(place_at_random(self, axis, move->edge, &move->axes[axis]));
    return finish_crop(self, self->fill, pipeline);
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
    return finish_crop(self, (xl_numbers){&(double){0}, 1}, pipeline);
}

const xl_transform_type xl_random_crop = {
    .component = {&xl_transform_kind, "RandomCrop", .help = "Pads, then cuts at a random place",
                  .size = sizeof(crop), .options = random_crop_options},
    .append = append_random_crop,
};

const xl_transform_type xl_center_crop = {
    .component = {&xl_transform_kind, "CenterCrop", .help = "Cuts out the middle",
                  .size = sizeof(crop), .options = center_crop_options},
    .append = append_center_crop,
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
};

const xl_transform_type xl_vertical_flip = {
    .component = {&xl_transform_kind, "RandomVerticalFlip", .help = "May swap top and bottom",
                  .size = sizeof(flip), .options = flip_options},
    .append = append_vertical_flip,
};
