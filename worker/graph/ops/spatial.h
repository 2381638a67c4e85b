// Ops on tensors [batch, channels, up to three axes], beyond those of ops.h.
#pragma once

#include "worker/graph/ops.h"

// Plugin API:

// The gradient of the convolution `shape` by its input, so `x` has that convolution's output shape.
// `weight` is that convolution's, channels-last.
xl_tensor *xl_op_transposed_convolution(xl_graph *graph, xl_tensor *x, xl_tensor *weight,
                                        xl_tensor *bias, const xl_convolution_shape *shape);

typedef struct {
    int32_t output, input;
    float weight;
} xl_axis_term;

// A sparse linear map along one axis. Zeroed, it leaves the axis as it is.
typedef struct {
    int64_t outputs;
    XL_LIST(xl_axis_term) terms;
} xl_axis_map;

// `maps` has one entry for each dimension after the channels.
xl_tensor *xl_op_resample(xl_graph *graph, xl_tensor *x, const xl_axis_map *maps);

// `weight` and `bias` may be NULL.
xl_tensor *xl_op_group_norm(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias,
                            int64_t groups, double epsilon);
