// Conv2d.
#include <inttypes.h>

#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    int64_t in_channels, out_channels, groups;
    xl_integers kernel_size, stride, padding, dilation;
    bool bias;
    int padding_mode;
} convolution;

static const xl_option options[] = {
    XL_INTEGER(convolution, in_channels, "Inferred; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_INTEGER(convolution, out_channels, "Channels of the output", .range = XL_POSITIVE,
               .required = true),
    XL_INTEGERS(convolution, kernel_size, "Height and width of the kernel", .length = 2,
                .range = XL_POSITIVE, .required = true),
    XL_INTEGERS(convolution, stride, "Step between windows", .length = 2, .range = XL_POSITIVE,
                .fallback = "1"),
    XL_INTEGERS(convolution, padding, "Zeros added on each side", .length = 2,
                .range = "[0, 65536]", .words = XL_WORDS("same", "valid"), .fallback = "0"),
    XL_INTEGERS(convolution, dilation, "Step between a kernel's elements", .length = 2,
                .range = XL_POSITIVE, .fallback = "1"),
    XL_INTEGER(convolution, groups, "Blocks of channels that do not mix", .range = XL_POSITIVE,
               .fallback = "1"),
    XL_FLAG(convolution, bias, "Adds a learned bias", .fallback = "true"),
    XL_CHOICE(convolution, padding_mode, "What padding holds", .words = XL_WORDS("zeros"),
              .fallback = "zeros"),
    {0},
};

static xl_status fit_axis(const convolution *self, int64_t input, int axis,
                          xl_convolution_shape *shape) {
    shape->input[axis] = input;
    shape->kernel[axis] = self->kernel_size.items[axis];
    shape->stride[axis] = self->stride.items[axis];
    shape->dilation[axis] = self->dilation.items[axis];
    const int64_t extent = (shape->kernel[axis] - 1) * shape->dilation[axis] + 1;
    int64_t padding = self->padding.word ? 0 : 2 * self->padding.items[axis];
    if (self->padding.word && strcmp(self->padding.word, "same") == 0) {
        if (shape->stride[axis] != 1)
            return xl_fail_option(self, "padding", "'same' needs a stride of 1: give a number");
        padding = extent - 1;
    }
    shape->pad_before[axis] = padding / 2;
    shape->pad_after[axis] = padding - padding / 2;
    if (input + padding < extent)
        return xl_fail_option(self, "kernel_size",
                              "the kernel spans %" PRId64 ", but the padded input only %" PRId64
                              ": use a smaller kernel, more padding or less pooling before it",
                              extent, input + padding);
    shape->output[axis] = (input + padding - extent) / shape->stride[axis] + 1;
    return XL_OK;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const convolution *self = layer;
    const xl_shape input = (*x)->shape;
    XL_TRY(xl_expect_rank(self, *x, 4, 4, "[channels, height, width]"));
    XL_TRY(xl_expect_size(self, "in_channels", self->in_channels, input.size[1]));
    if (input.size[1] % self->groups || self->out_channels % self->groups)
        return xl_fail_option(self, "groups",
                              "must divide both the %" PRId64 " input and the %" PRId64
                              " output channels",
                              input.size[1], self->out_channels);
    xl_convolution_shape shape = {.spatial_rank = input.rank - 2,
                                  .batch = input.size[0],
                                  .in_channels = input.size[1],
                                  .out_channels = self->out_channels,
                                  .groups = self->groups};
    xl_shape weight = {input.rank, {self->out_channels, input.size[1] / self->groups}};
    for (int axis = 0; axis < shape.spatial_rank; axis++) {
        XL_TRY(fit_axis(self, input.size[axis + 2], axis, &shape));
        weight.size[axis + 2] = shape.kernel[axis];
    }
    const xl_weight_and_bias declared =
        xl_declare_weight_and_bias(graph, weight, xl_channels_last(weight), self->bias);
    *x = xl_op_convolution(graph, *x, declared.weight, declared.bias, &shape);
    return XL_OK;
}

const xl_layer_type xl_conv2d = {
    .component = {&xl_layer_kind, "Conv2d", .help = "Convolves images", .size = sizeof(convolution),
                  .options = options},
    .build = build,
};
