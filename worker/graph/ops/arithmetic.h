// Element-wise functions and arithmetic, and ops that move or average along dimensions. Dimensions
// are PyTorch's, with the batch as 0, which none of these may mix or move.
#pragma once

#include "worker/graph/graph.h"

// Plugin API:

// Of a batch. `parameter` is LeakyReLU's slope, the factor of `scale` or the addend of `shift`.
xl_tensor *xl_op_function(xl_graph *graph, xl_tensor *x, xl_function function, double parameter);

// Whether two shapes broadcast as in PyTorch, and to what.
bool xl_broadcast_shapes(xl_shape a, xl_shape b, xl_shape *result);
// The shapes must broadcast. Either operand may be a variable.
xl_tensor *xl_op_add(xl_graph *graph, xl_tensor *a, xl_tensor *b);
xl_tensor *xl_op_subtract(xl_graph *graph, xl_tensor *a, xl_tensor *b);
xl_tensor *xl_op_multiply(xl_graph *graph, xl_tensor *a, xl_tensor *b);

// Broadcasts to `shape`. This also makes a batch out of a variable.
xl_tensor *xl_op_expand(xl_graph *graph, xl_tensor *x, xl_shape shape);

// Output dimension i is input dimension order[i].
xl_tensor *xl_op_permute(xl_graph *graph, xl_tensor *x, const int *order);
xl_tensor *xl_op_slice(xl_graph *graph, xl_tensor *x, int dimension, int64_t start, int64_t count,
                       int64_t step);
xl_tensor *xl_op_concatenate(xl_graph *graph, xl_tensor *a, xl_tensor *b, int dimension);
// Over the dimensions whose bit is set, which stay with size 1.
xl_tensor *xl_op_mean(xl_graph *graph, xl_tensor *x, unsigned dimensions);
xl_tensor *xl_op_softmax(xl_graph *graph, xl_tensor *x, int dimension);
