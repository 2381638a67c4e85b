// What the layers that slide windows over pixels share.
#pragma once

#include "worker/device/kernels/edges.h"
#include "worker/graph/ops/spatial.h"
#include "worker/model/layer.h"

xl_status xl_expect_axes(const void *layer, const xl_tensor *x, int axes);

// Along one axis. `padding` is on each side.
typedef struct {
    int64_t extent, stride, padding;
    bool ceil_mode;
} xl_window;

xl_status xl_count_windows(const void *layer, xl_window window, int64_t input, int64_t *count);

// Over two axes, with a window and a dilation for each.
xl_status xl_add_max_pool(const void *layer, xl_graph *graph, const xl_window *windows,
                          const int64_t *dilations, xl_tensor **x);

// Gives a pooling layer its default stride, and checks its padding.
xl_status xl_settle_pooling(const void *layer, xl_integers kernel_size, xl_integers padding,
                            xl_integers *stride);

// Refuses a map with that many terms for each output, before it takes the memory.
xl_status xl_check_axis_map(const void *layer, int64_t inputs, int64_t outputs, int64_t terms);

// `before` and `after` have one entry for each axis. With all zero, `x` stays as it is.
xl_status xl_pad(const void *layer, xl_graph *graph, xl_edge edge, const int64_t *before,
                 const int64_t *after, xl_tensor **x);

// Adds a term of that weight for each input from `begin` up to `end`.
void xl_add_window(xl_arena *arena, xl_axis_map *map, int64_t output, int64_t begin, int64_t end,
                   double weight);
// Adaptive average pooling, to one size for each axis.
xl_status xl_average_areas(const void *layer, xl_graph *graph, const int64_t *sizes, xl_tensor **x);
