// MaxPool2d.
#include <inttypes.h>

#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    xl_integers kernel_size, stride, padding, dilation;
    bool ceil_mode;
} max_pool;

static const xl_option options[] = {
    XL_INTEGERS(max_pool, kernel_size, "Height and width of a window", .length = 2,
                .range = XL_POSITIVE, .required = true),
    XL_INTEGERS(max_pool, stride, "Step between windows; the kernel size if left out", .length = 2,
                .range = "[1, 65536]"),
    XL_INTEGERS(max_pool, padding, "Ignored margin on each side", .length = 2,
                .range = "[0, 65536]", .fallback = "0"),
    XL_INTEGERS(max_pool, dilation, "Step between a window's elements", .length = 2,
                .range = XL_POSITIVE, .fallback = "1"),
    XL_FLAG(max_pool, ceil_mode, "Keeps a last window that overhangs", .fallback = "false"),
    {0},
};

static int64_t extent_of(const max_pool *self, int axis) {
    return (self->kernel_size.items[axis] - 1) * self->dilation.items[axis] + 1;
}

static xl_status settle(void *layer, xl_arena *arena) {
    max_pool *self = layer;
    if (self->stride.count == 0)
        self->stride = self->kernel_size;
    for (int axis = 0; axis < 2; axis++)
        if (2 * self->padding.items[axis] > self->kernel_size.items[axis])
            return xl_fail_option(self, "padding", "may be at most half the kernel size");
    if (xl_elements(XL_SHAPE(extent_of(self, 0), extent_of(self, 1))) > UINT16_MAX + 1)
        return xl_fail_option(self, "kernel_size", "a window may span at most 65,536 pixels");
    return XL_OK;
}

static xl_status fit_axis(const max_pool *self, int64_t input, int axis, xl_pool_axis *fitted) {
    const int64_t stride = self->stride.items[axis];
    const int64_t padding = self->padding.items[axis];
    const int64_t slack =
        input + 2 * padding - extent_of(self, axis) + (self->ceil_mode ? stride - 1 : 0);
    if (slack < 0)
        return xl_fail_option(self, "kernel_size",
                              "the window spans %" PRId64 ", but the padded input only %" PRId64
                              ": use a smaller window, or less pooling before it",
                              extent_of(self, axis), input + 2 * padding);
    int64_t output = slack / stride + 1;
    output -= (output - 1) * stride >= input + padding; // no window starts in the far margin
    *fitted = (xl_pool_axis){.input = xl_make_divisor(input),
                             .output = xl_make_divisor(output),
                             .stride = xl_make_divisor(stride),
                             .extent = (int32_t)extent_of(self, axis),
                             .dilation = (int32_t)self->dilation.items[axis],
                             .padding = (int32_t)padding};
    return XL_OK;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    XL_TRY(xl_expect_rank(layer, *x, 4, 4, "[channels, height, width]"));
    xl_pool_shape shape = {.channels = (*x)->shape.size[1]};
    XL_TRY(fit_axis(layer, (*x)->shape.size[2], 0, &shape.down));
    XL_TRY(fit_axis(layer, (*x)->shape.size[3], 1, &shape.across));
    *x = xl_op_max_pool(graph, *x, shape);
    return XL_OK;
}

const xl_layer_type xl_max_pool2d = {
    .component = {&xl_layer_kind, "MaxPool2d", .help = "Takes the largest value of each window",
                  .size = sizeof(max_pool), .options = options, .settle = settle},
    .build = build,
};
