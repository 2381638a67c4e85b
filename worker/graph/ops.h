// The ops. Each adds itself to a graph and returns its output. Callers have checked the shapes;
// an op converts its input to the element order that it needs.
#pragma once

#include "worker/graph/graph.h"

// One dataset's inputs or targets, in host memory that outlives the graph, or else `staged`.
typedef struct {
    xl_array values;       // [samples, ...], XL_U8 or XL_F32
    int64_t channels;      // that `affine` has
    const float *affine;   // [channels, 2]: subtracted from each stored value, then multiplied
    const xl_moves *moves; // of the last two dimensions; may be NULL
    const float *fills;    // [moves, channels], as stored values; NULL for zeros
    xl_buffer *staged;     // rows that a stream fills; `values` then has no data
} xl_input_source;

// `moves` may be NULL.
xl_shape xl_moved_shape(xl_shape shape, const xl_moves *moves);

xl_tensor *xl_op_gather_inputs(xl_graph *graph, xl_input_source source, int64_t capacity);
// The values are XL_I32, and have no `affine` or `fills`.
xl_tensor *xl_op_gather_labels(xl_graph *graph, xl_input_source source, int64_t capacity);

// Plugin API:

// The same values with another interleave.
xl_tensor *xl_op_reorder(xl_graph *graph, xl_tensor *x, int64_t interleave);
// Keeps the first size.
xl_tensor *xl_op_reshape(xl_graph *graph, xl_tensor *x, xl_shape shape);

xl_tensor *xl_op_relu(xl_graph *graph, xl_tensor *x);
xl_tensor *xl_op_dropout(xl_graph *graph, xl_tensor *x, double probability);

// Over the last dimension. `weight` is [out, in], with the interleave of `x` if that is a matrix.
xl_tensor *xl_op_linear(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias);
// The same with `weight` as [in, out].
xl_tensor *xl_op_linear_transposed(xl_graph *graph, xl_tensor *x, xl_tensor *weight,
                                   xl_tensor *bias);

// Internal:

// If `x` is a linear op's output, less the padding of its last dimension, that output; else `x`.
xl_tensor *xl_padded_source(xl_tensor *x);

// Plugin API:

// `weight` is channels-last.
xl_tensor *xl_op_convolution(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias,
                             const xl_convolution_shape *shape);

// Internal:

xl_tensor *xl_op_max_pool(xl_graph *graph, xl_tensor *x, xl_pool_shape shape);

// Plugin API:

typedef struct {
    xl_tensor *weight, *bias;                                     // may be NULL
    xl_tensor *running_mean, *running_variance, *batches_tracked; // may all be NULL
    double epsilon;
    double momentum; // NaN for a cumulative average
    bool sync;
} xl_batch_norm_settings;

xl_tensor *xl_op_batch_norm(xl_graph *graph, xl_tensor *x, const xl_batch_norm_settings *settings);
