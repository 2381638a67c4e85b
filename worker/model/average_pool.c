// AvgPool2d and AdaptiveAvgPool2d.
#include "worker/model/spatial.h"

typedef struct {
    xl_object object;
    xl_integers kernel_size, stride, padding;
    bool ceil_mode, count_include_pad;
    int64_t divisor_override;
} average_pool;

static const xl_option options[] = {
    XL_INTEGERS(average_pool, kernel_size, "Height and width of a window", .length = 2,
                .range = XL_POSITIVE, .required = true),
    XL_INTEGERS(average_pool, stride, "Step between windows; the kernel size if left out",
                .length = 2, .range = XL_POSITIVE),
    XL_INTEGERS(average_pool, padding, "Zeros added on each side", .length = 2,
                .range = "[0, 65536]", .fallback = "0"),
    XL_FLAG(average_pool, ceil_mode, "Also averages a last window that overhangs",
            .fallback = "false"),
    XL_FLAG(average_pool, count_include_pad, "Padding counts in the average", .fallback = "true"),
    XL_INTEGER(average_pool, divisor_override, "Divides each sum, instead of its window's size",
               .range = XL_POSITIVE),
    {0},
};

static xl_status settle(void *layer, xl_arena *arena) {
    average_pool *self = layer;
    return xl_settle_pooling(self, self->kernel_size, self->padding, &self->stride);
}

static xl_status map_axis(const average_pool *self, xl_arena *arena, int64_t inputs, int axis,
                          xl_axis_map *map) {
    const xl_window window = {self->kernel_size.items[axis], self->stride.items[axis],
                              self->padding.items[axis], self->ceil_mode};
    XL_TRY(xl_count_windows(self, window, inputs, &map->outputs));
    XL_TRY(xl_check_axis_map(self, inputs, map->outputs, window.extent));
    for (int64_t output = 0; output < map->outputs; output++) {
        const int64_t origin = output * window.stride - window.padding;
        const int64_t begin = xl_max(origin, 0);
        const int64_t end = xl_min(origin + window.extent, inputs);
        int64_t divisor = self->count_include_pad
                              ? xl_min(window.extent, inputs + window.padding - origin)
                              : end - begin;
        if (self->divisor_override != XL_UNSET)
            divisor = axis == 0 ? self->divisor_override : 1;
        xl_add_window(arena, map, output, begin, end, 1 / (double)divisor);
    }
    return XL_OK;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    XL_TRY(xl_expect_axes(layer, *x, 2));
    xl_axis_map maps[2] = {0};
    for (int axis = 0; axis < 2; axis++)
        XL_TRY(map_axis(layer, graph->arena, (*x)->shape.size[axis + 2], axis, &maps[axis]));
    *x = xl_op_resample(graph, *x, maps);
    return XL_OK;
}

const xl_layer_type xl_average_pool2d = {
    .component = {&xl_layer_kind, "AvgPool2d", .help = "Averages each window",
                  .size = sizeof(average_pool), .options = options, .settle = settle},
    .build = build,
};

typedef struct {
    xl_object object;
    xl_integers output_size;
} adaptive_pool;

static const xl_option adaptive_options[] = {
    XL_INTEGERS(adaptive_pool, output_size, "Height and width of the output", .length = 2,
                .range = XL_POSITIVE, .required = true),
    {0},
};

static xl_status build_adaptive(const void *layer, xl_graph *graph, xl_tensor **x) {
    XL_TRY(xl_expect_axes(layer, *x, 2));
    return xl_average_areas(layer, graph, ((const adaptive_pool *)layer)->output_size.items, x);
}

const xl_layer_type xl_adaptive_average_pool2d = {
    .component = {&xl_layer_kind, "AdaptiveAvgPool2d",
                  .help = "Averages windows that are sized to give the output",
                  .size = sizeof(adaptive_pool), .options = adaptive_options},
    .build = build_adaptive,
};
