// Conv1d, Conv2d, Conv3d and ConvTranspose2d.
#include "worker/model/convolution.h"

#include <inttypes.h>

#include "worker/model/spatial.h"

typedef struct {
    xl_object object;
    int64_t in_channels, out_channels, groups;
    xl_integers kernel_size, stride, padding, dilation, output_padding;
    bool bias;
    int padding_mode; // an xl_edge
} convolution;

#define SHARED_OPTIONS(axes)                                                                     \
    XL_INTEGER(convolution, in_channels, "Inferred; checked if given", .range = XL_POSITIVE,     \
               .neutral = true),                                                                 \
        XL_INTEGER(convolution, out_channels, "Channels of the output", .range = XL_POSITIVE,    \
                   .required = true),                                                            \
        XL_INTEGERS(convolution, kernel_size, "Size of the kernel along each axis",              \
                    .length = (axes), .range = XL_POSITIVE, .required = true),                   \
        XL_INTEGERS(convolution, stride, "Step between windows", .length = (axes),               \
                    .range = XL_POSITIVE, .fallback = "1"),                                      \
        XL_INTEGERS(convolution, dilation, "Step between a kernel's elements", .length = (axes), \
                    .range = XL_POSITIVE, .fallback = "1"),                                      \
        XL_INTEGER(convolution, groups, "Blocks of channels that do not mix",                    \
                   .range = XL_POSITIVE, .fallback = "1"),                                       \
        XL_FLAG(convolution, bias, "Adds a learned bias", .fallback = "true")

#define PADDING_OPTIONS(axes)                                                                \
    XL_INTEGERS(convolution, padding, "Added on each side", .length = (axes),                \
                .range = "[0, 65536]", .words = XL_WORDS("same", "valid"), .fallback = "0"), \
        XL_CHOICE(convolution, padding_mode, "What padding holds", .fallback = "zeros",      \
                  .words = XL_WORDS("zeros", "reflect", "replicate", "circular"))

static const xl_option options_1d[] = {SHARED_OPTIONS(1), PADDING_OPTIONS(1), {0}};
static const xl_option options_2d[] = {SHARED_OPTIONS(2), PADDING_OPTIONS(2), {0}};
static const xl_option options_3d[] = {SHARED_OPTIONS(3), PADDING_OPTIONS(3), {0}};

static const xl_option transposed_options[] = {
    SHARED_OPTIONS(2),
    XL_INTEGERS(convolution, padding, "Cut from each side of the output", .length = 2,
                .range = "[0, 65536]", .fallback = "0"),
    XL_INTEGERS(convolution, output_padding, "Added to the far side of the output", .length = 2,
                .range = "[0, 65536]", .fallback = "0"),
    XL_CHOICE(convolution, padding_mode, "What padding holds", .words = XL_WORDS("zeros"),
              .fallback = "zeros"),
    {0},
};

static int64_t extent_of(const convolution *self, int axis) {
    return (self->kernel_size.items[axis] - 1) * self->dilation.items[axis] + 1;
}

// Fills in all of `shape` but its sizes and padding along the axes.
static xl_status begin_shape(const convolution *self, const xl_tensor *x,
                             xl_convolution_shape *shape) {
    const int axes = self->kernel_size.count;
    XL_TRY(xl_expect_axes(self, x, axes));
    const int64_t channels = x->shape.size[1];
    XL_TRY(xl_expect_size(self, "in_channels", self->in_channels, channels));
    if (channels % self->groups || self->out_channels % self->groups)
        return xl_fail_option(self, "groups",
                              "must divide both the %" PRId64 " input and the %" PRId64
                              " output channels",
                              channels, self->out_channels);
    *shape =
        (xl_convolution_shape){axes, x->shape.size[0], channels, self->out_channels, self->groups};
    for (int axis = 0; axis < axes; axis++) {
        shape->kernel[axis] = self->kernel_size.items[axis];
        shape->stride[axis] = self->stride.items[axis];
        shape->dilation[axis] = self->dilation.items[axis];
    }
    return XL_OK;
}

static xl_shape weight_shape(const xl_convolution_shape *shape) {
    xl_shape weight = {shape->spatial_rank + 2,
                       {shape->out_channels, shape->in_channels / shape->groups}};
    memcpy(weight.size + 2, shape->kernel, shape->spatial_rank * sizeof *shape->kernel);
    return weight;
}

// Leaves to the libraries only zeros, and as many before as after: cuDNN refuses most else.
static xl_status apply_padding(const convolution *self, xl_graph *graph,
                               xl_convolution_shape *shape, xl_tensor **x) {
    const bool same = self->padding.word && strcmp(self->padding.word, "same") == 0;
    int64_t before[XL_MAX_SPATIAL_RANK] = {0};
    int64_t after[XL_MAX_SPATIAL_RANK] = {0};
    for (int axis = 0; axis < shape->spatial_rank; axis++) {
        if (same && shape->stride[axis] != 1)
            return xl_fail_option(self, "padding", "'same' needs a stride of 1: give a number");
        int64_t both = same ? extent_of(self, axis) - 1 : 0;
        if (!self->padding.word)
            both = 2 * self->padding.items[axis];
        const int64_t implicit = self->padding_mode == XL_EDGE_CONSTANT ? both / 2 : 0;
        shape->pad_before[axis] = shape->pad_after[axis] = implicit;
        before[axis] = both / 2 - implicit;
        after[axis] = before[axis] + both % 2;
    }
    return xl_pad(self, graph, self->padding_mode, before, after, x);
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const convolution *self = layer;
    xl_convolution_shape shape;
    XL_TRY(begin_shape(self, *x, &shape));
    XL_TRY(apply_padding(self, graph, &shape, x));
    for (int axis = 0; axis < shape.spatial_rank; axis++) {
        const xl_window window = {extent_of(self, axis), shape.stride[axis],
                                  shape.pad_before[axis]};
        shape.input[axis] = (*x)->shape.size[axis + 2];
        XL_TRY(xl_count_windows(self, window, shape.input[axis], &shape.output[axis]));
    }
    const xl_shape weight = weight_shape(&shape);
    const xl_weight_and_bias declared =
        xl_declare_weight_and_bias(graph, weight, xl_channels_last(weight), self->bias);
    *x = xl_op_convolution(graph, *x, declared.weight, declared.bias, &shape);
    return XL_OK;
}

// `shape` is the convolution whose input is this layer's output. Where output_padding reaches the
// stride, that convolution has more windows than `input`: `missing` counts them.
static xl_status fit_transposed_axis(const convolution *self, int64_t input, int axis,
                                     xl_convolution_shape *shape, int64_t *missing) {
    const int64_t extra = self->output_padding.items[axis];
    const int64_t padding = self->padding.items[axis];
    if (extra >= xl_max(shape->stride[axis], shape->dilation[axis]))
        return xl_fail_option(self, "output_padding",
                              "must be smaller than the stride or the dilation");
    const int64_t uncut = (input - 1) * shape->stride[axis] + extent_of(self, axis) + extra;
    if (uncut <= 2 * padding)
        return xl_fail_option(self, "padding",
                              "cuts %" PRId64 " from an output of only %" PRId64 ": lower it",
                              2 * padding, uncut);
    *missing = extra / shape->stride[axis];
    shape->input[axis] = uncut - 2 * padding;
    shape->output[axis] = input + *missing;
    shape->pad_before[axis] = shape->pad_after[axis] = padding;
    return XL_OK;
}

static xl_status build_transposed(const void *layer, xl_graph *graph, xl_tensor **x) {
    const convolution *self = layer;
    xl_convolution_shape shape;
    XL_TRY(begin_shape(self, *x, &shape));
    shape.out_channels = shape.in_channels;
    shape.in_channels = self->out_channels;
    const int64_t none[XL_MAX_SPATIAL_RANK] = {0};
    int64_t missing[XL_MAX_SPATIAL_RANK] = {0};
    for (int axis = 0; axis < shape.spatial_rank; axis++)
        XL_TRY(fit_transposed_axis(self, (*x)->shape.size[axis + 2], axis, &shape, &missing[axis]));
    XL_TRY(xl_pad(self, graph, XL_EDGE_CONSTANT, none, missing, x));
    const xl_shape sizes = weight_shape(&shape);
    xl_tensor *weight =
        xl_declare_weight_and_bias(graph, sizes, xl_channels_last(sizes), false).weight;
    const xl_variable bias = {.name = "bias",
                              .shape = XL_SHAPE(self->out_channels),
                              .initial = weight->variable->initial};
    *x = xl_op_transposed_convolution(graph, *x, weight,
                                      self->bias ? xl_graph_variable(graph, bias) : NULL, &shape);
    return XL_OK;
}

xl_tensor *xl_add_conv2d(xl_graph *graph, const char *name, xl_tensor *x,
                         xl_conv2d_settings settings) {
    xl_convolution_shape shape = {2, x->shape.size[0], x->shape.size[1], settings.out_channels,
                                  xl_max(settings.groups, 1)};
    for (int axis = 0; axis < 2; axis++) {
        shape.input[axis] = x->shape.size[axis + 2];
        shape.kernel[axis] = settings.kernel;
        shape.stride[axis] = xl_max(settings.stride, 1);
        shape.dilation[axis] = 1;
        shape.pad_before[axis] = shape.pad_after[axis] = settings.padding;
        shape.output[axis] =
            (shape.input[axis] + 2 * settings.padding - settings.kernel) / shape.stride[axis] + 1;
    }
    const xl_scope scope = xl_enter_scope(graph, name);
    const xl_shape sizes = weight_shape(&shape);
    xl_tensor *weight =
        xl_graph_variable(graph, (xl_variable){.name = "weight",
                                               .shape = sizes,
                                               .interleave = xl_channels_last(sizes),
                                               .initial = settings.initial});
    const xl_variable bias = {.name = "bias", .shape = XL_SHAPE(settings.out_channels)};
    x = xl_op_convolution(graph, x, weight, settings.bias ? xl_graph_variable(graph, bias) : NULL,
                          &shape);
    xl_leave_typed_scope(graph, scope, "Conv2d");
    return x;
}

#define CONVOLUTION_LAYER(name, text, table, builder)                                 \
    {.component = {&xl_layer_kind, name, .help = (text), .size = sizeof(convolution), \
                   .options = (table)},                                               \
     .build = (builder)}

const xl_layer_type xl_conv1d =
    CONVOLUTION_LAYER("Conv1d", "Convolves sequences", options_1d, build);
const xl_layer_type xl_conv2d = CONVOLUTION_LAYER("Conv2d", "Convolves images", options_2d, build);
const xl_layer_type xl_conv3d = CONVOLUTION_LAYER("Conv3d", "Convolves volumes", options_3d, build);
const xl_layer_type xl_conv_transpose2d = CONVOLUTION_LAYER(
    "ConvTranspose2d", "Spreads each pixel over a window", transposed_options, build_transposed);
