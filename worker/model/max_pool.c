// MaxPool2d.
#include "worker/model/spatial.h"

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
    XL_TRY(xl_settle_pooling(self, self->kernel_size, self->padding, &self->stride));
    if (xl_elements(XL_SHAPE(extent_of(self, 0), extent_of(self, 1))) > UINT16_MAX + 1)
        return xl_fail_option(self, "kernel_size", "a window may span at most 65,536 pixels");
    return XL_OK;
}

static xl_status fit_axis(const void *layer, xl_window window, int64_t dilation, int64_t input,
                          xl_pool_axis *fitted) {
    int64_t output = 0;
    XL_TRY(xl_count_windows(layer, window, input, &output));
    *fitted = (xl_pool_axis){.input = xl_make_divisor(input),
                             .output = xl_make_divisor(output),
                             .stride = xl_make_divisor(window.stride),
                             .extent = (int32_t)window.extent,
                             .dilation = (int32_t)dilation,
                             .padding = (int32_t)window.padding};
    return XL_OK;
}

xl_status xl_add_max_pool(const void *layer, xl_graph *graph, const xl_window *windows,
                          const int64_t *dilations, xl_tensor **x) {
    xl_pool_shape shape = {.channels = (*x)->shape.size[1]};
    XL_TRY(fit_axis(layer, windows[0], dilations[0], (*x)->shape.size[2], &shape.down));
    XL_TRY(fit_axis(layer, windows[1], dilations[1], (*x)->shape.size[3], &shape.across));
    *x = xl_op_max_pool(graph, *x, shape);
    return XL_OK;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const max_pool *self = layer;
    XL_TRY(xl_expect_axes(self, *x, 2));
    xl_window windows[2];
    for (int axis = 0; axis < 2; axis++)
        windows[axis] = (xl_window){extent_of(self, axis), self->stride.items[axis],
                                    self->padding.items[axis], self->ceil_mode};
    return xl_add_max_pool(self, graph, windows, self->dilation.items, x);
}

const xl_layer_type xl_max_pool2d = {
    .component = {&xl_layer_kind, "MaxPool2d", .help = "Takes the largest value of each window",
                  .size = sizeof(max_pool), .options = options, .settle = settle},
    .build = build,
};
