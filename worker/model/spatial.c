// Window counts, padding and averaging maps, with the errors that layers give about them.
#include "worker/model/spatial.h"

#include <inttypes.h>

xl_status xl_expect_axes(const void *layer, const xl_tensor *x, int axes) {
    static const char *const layouts[] = {"[channels, length]", "[channels, height, width]",
                                          "[channels, depth, height, width]"};
    return xl_expect_rank(layer, x, axes + 2, axes + 2, layouts[axes - 1]);
}

xl_status xl_count_windows(const void *layer, xl_window window, int64_t input, int64_t *count) {
    if (window.extent > INT32_MAX)
        return xl_fail_option(layer, "kernel_size",
                              "the kernel spans %" PRId64
                              ", but must stay below 2^31: lower it, or its dilation",
                              window.extent);
    const int64_t padded = input + 2 * window.padding;
    const int64_t slack = padded - window.extent + (window.ceil_mode ? window.stride - 1 : 0);
    if (slack < 0)
        return xl_fail_option(layer, "kernel_size",
                              "the kernel spans %" PRId64 ", but the padded input only %" PRId64
                              ": use a smaller kernel, more padding or less pooling before it",
                              window.extent, padded);
    *count = slack / window.stride + 1;
    if (window.ceil_mode) // no window starts in the far margin
        *count -= (*count - 1) * window.stride >= input + window.padding;
    return XL_OK;
}

xl_status xl_settle_pooling(const void *layer, xl_integers kernel_size, xl_integers padding,
                            xl_integers *stride) {
    if (stride->count == 0)
        *stride = kernel_size;
    for (int axis = 0; axis < kernel_size.count; axis++)
        if (2 * padding.items[axis] > kernel_size.items[axis])
            return xl_fail_option(layer, "padding", "may be at most half the kernel size");
    return XL_OK;
}

enum { MOST_TERMS = 1 << 24 };

xl_status xl_check_axis_map(const void *layer, int64_t inputs, int64_t outputs, int64_t terms) {
    if (inputs <= MOST_TERMS && outputs <= MOST_TERMS / terms)
        return XL_OK;
    return xl_fail_option(layer, NULL,
                          "would turn an axis of %" PRId64 " into %" PRId64 " values of %" PRId64
                          " term(s) each, but an axis may have at most 2^24 values or terms: use "
                          "smaller sizes",
                          inputs, outputs, terms);
}

xl_status xl_pad(const void *layer, xl_graph *graph, xl_edge edge, const int64_t *before,
                 const int64_t *after, xl_tensor **x) {
    xl_axis_map maps[XL_MAX_SPATIAL_RANK] = {0};
    bool pads = false;
    for (int axis = 0; axis < (*x)->shape.rank - 2; axis++)
        pads |= before[axis] || after[axis];
    if (!pads)
        return XL_OK;
    for (int axis = 0; axis < (*x)->shape.rank - 2; axis++) {
        const int64_t size = (*x)->shape.size[axis + 2];
        if (xl_max(before[axis], after[axis]) > xl_widest_padding(edge, size))
            return xl_fail_option(layer, "padding",
                                  "this padding_mode can add at most %" PRId64
                                  " to each side of an axis of %" PRId64
                                  ": pad less, or use zeros or replicate",
                                  xl_widest_padding(edge, size), size);
        maps[axis].outputs = before[axis] + size + after[axis];
        XL_TRY(xl_check_axis_map(layer, size, maps[axis].outputs, 1));
        for (int32_t output = 0; output < maps[axis].outputs; output++) {
            const int64_t input = xl_place_inside(edge, output - before[axis], size);
            if (input >= 0)
                XL_PUSH(graph->arena, maps[axis].terms, {output, (int32_t)input, 1});
        }
    }
    *x = xl_op_resample(graph, *x, maps);
    return XL_OK;
}

void xl_add_window(xl_arena *arena, xl_axis_map *map, int64_t output, int64_t begin, int64_t end,
                   double weight) {
    for (int64_t input = begin; input < end; input++)
        XL_PUSH(arena, map->terms, {(int32_t)output, (int32_t)input, (float)weight});
}

xl_status xl_average_areas(const void *layer, xl_graph *graph, const int64_t *sizes,
                           xl_tensor **x) {
    xl_axis_map maps[XL_MAX_SPATIAL_RANK] = {0};
    for (int axis = 0; axis < (*x)->shape.rank - 2; axis++) {
        const int64_t inputs = (*x)->shape.size[axis + 2];
        const int64_t outputs = maps[axis].outputs = sizes[axis];
        XL_TRY(xl_check_axis_map(layer, inputs, outputs, inputs / outputs + 2));
        for (int64_t output = 0; output < outputs; output++) {
            const int64_t begin = output * inputs / outputs;
            const int64_t end = xl_divide_up((output + 1) * inputs, outputs);
            xl_add_window(graph->arena, &maps[axis], output, begin, end, 1 / (double)(end - begin));
        }
    }
    *x = xl_op_resample(graph, *x, maps);
    return XL_OK;
}
