// What ops know of each other in order to fuse.
#pragma once

#include "worker/graph/lowering.h"
#include "worker/graph/ops.h"
#include "worker/graph/ops/arithmetic.h"

extern const xl_op_type xl_relu_op, xl_transpose_op, xl_max_pool_op;
extern const xl_op_type xl_residual_op; // the sum of two activations of one shape and order

#define XL_RELU_ACTIVATION ((xl_activation){XL_FUNCTION_relu, 0})
// What the op applies, if it is a function other than ReLU; else XL_NO_FUNCTION.
xl_activation xl_activation_of(const xl_op *op);
// Makes the op's output from `x`.
void xl_emit_activation(xl_lowering *lowering, xl_op *op, xl_activation activation, xl_buffer *x);
// Returns y's gradient behind the activation, whose input is `saved`.
xl_buffer *xl_emit_activation_backward(xl_lowering *lowering, const xl_tensor *y,
                                       xl_activation activation, xl_buffer *saved);

// The first `width` of the last dimension.
xl_tensor *xl_op_drop_padding(xl_graph *graph, xl_tensor *x, int64_t width);

// An op whose inputs are x, weight and bias, and which can apply a ReLU as it stores its product.
typedef struct {
    xl_op op;
    bool relu;
    xl_activation activation; // another function, applied after the product is stored
    xl_buffer *before_activation;
} xl_product_op;

enum { XL_PRODUCT_X, XL_PRODUCT_WEIGHT, XL_PRODUCT_BIAS, XL_PRODUCT_RESIDUAL };

bool xl_product_absorb(xl_op *self, const xl_op *next);
// Takes the output's gradient back through the activation and to the bias, in one pass over its
// rows of `width`. Returns the gradient of the bare product.
xl_buffer *xl_product_epilogue_backward(xl_product_op *self, xl_lowering *lowering, int64_t width);

// Sum the columns of an fp32 matrix: the first within each slab, the second over a grid of one.
xl_buffer *xl_emit_slab_sums(xl_lowering *lowering, xl_buffer *matrix, xl_grid slabs);
void xl_emit_column_sums(xl_lowering *lowering, xl_buffer *matrix, xl_grid slab, xl_buffer *sums);

typedef struct {
    xl_op op;
    xl_pool_shape shape;
    xl_buffer *winners;
} xl_pool_op;

// Pools the op's first input into its output, and keeps the winners if a backward pass needs them.
xl_max_pool_args *xl_emit_max_pool(xl_pool_op *self, xl_lowering *lowering);
