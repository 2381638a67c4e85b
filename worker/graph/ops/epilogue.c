// Element-wise functions, alone or fused with the bias of a linear layer or a convolution.
#include "worker/graph/column_sums.h"
#include "worker/graph/ops/fusion.h"

typedef struct {
    xl_op op;
    xl_activation activation;
} function_op;

// With `saved`, also writes to `dx` the gradient behind the activation. `partials` may be NULL.
static void emit_backward(xl_lowering *lowering, xl_dtype dtype, xl_grid grid,
                          xl_activation activation, xl_buffer *saved, xl_buffer *dy, xl_buffer *dx,
                          xl_buffer *partials) {
    xl_epilogue_backward_args *args = XL_EMIT(lowering, epilogue_backward, dtype, grid,
                                              .width = grid.columns, .activation = activation);
    xl_bind(lowering, &args->dy, dy);
    xl_bind(lowering, &args->x, saved);
    xl_bind(lowering, &args->dx, dx);
    xl_bind(lowering, &args->sums, partials);
}

xl_buffer *xl_emit_slab_sums(xl_lowering *lowering, xl_buffer *matrix, xl_grid slabs) {
    xl_buffer *partials = xl_scratch(lowering, slabs.slabs * slabs.columns, XL_F32);
    emit_backward(lowering, XL_F32, slabs, (xl_activation){0}, NULL, matrix, NULL, partials);
    return partials;
}

void xl_emit_column_sums(xl_lowering *lowering, xl_buffer *matrix, xl_grid slab, xl_buffer *sums) {
    emit_backward(lowering, XL_F32, slab, (xl_activation){0}, NULL, matrix, NULL, sums);
}

xl_buffer *xl_emit_activation_backward(xl_lowering *lowering, const xl_tensor *y,
                                       xl_activation activation, xl_buffer *saved) {
    xl_buffer *dx = xl_gradient_buffer(lowering, y, y->gradient);
    emit_backward(lowering, y->dtype, xl_flat_grid(xl_elements(y->shape)), activation, saved,
                  y->gradient, dx, NULL);
    return dx;
}

void xl_emit_activation(xl_lowering *lowering, xl_op *op, xl_activation activation, xl_buffer *x) {
    const xl_tensor *y = op->output;
    const int64_t width = xl_elements_from(y->shape, 1);
    xl_function_args *args =
        XL_EMIT(lowering, function, y->dtype, xl_matrix_grid(y->shape.size[0], width),
                .width = width, .activation = activation);
    xl_bind(lowering, &args->x, x);
    xl_bind(lowering, &args->y, xl_output_buffer(lowering, op, x));
}

bool xl_product_absorb(xl_op *self, const xl_op *next) {
    ((xl_product_op *)self)->relu |= next->type == &xl_relu_op;
    return next->type == &xl_relu_op;
}

xl_buffer *xl_product_epilogue_backward(xl_product_op *self, xl_lowering *lowering, int64_t width) {
    const xl_tensor *y = self->op.output;
    xl_tensor *bias = self->op.inputs[XL_PRODUCT_BIAS];
    const xl_grid grid = xl_slab_grid(lowering, xl_elements(y->shape) / width, width);
    xl_buffer *saved = self->relu ? y->buffer : self->before_activation;
    const bool worth_keeping = grid.slabs == 1 && xl_elements(y->shape) <= 4096;
    if (!saved && worth_keeping && bias && bias->needs_gradient && xl_is_sole_gradient(bias)) {
        xl_buffer *gradient = xl_gradient_buffer(lowering, bias, NULL);
        xl_defer_column_sums(lowering, y->gradient, y->dtype, grid.rows, width, gradient);
        xl_add_gradient(lowering, bias, gradient);
        return y->gradient;
    }
    xl_buffer *partials = xl_partial_gradient(lowering, bias, grid);
    xl_buffer *behind = saved ? xl_gradient_buffer(lowering, y, y->gradient) : NULL;
    if (partials || behind)
        emit_backward(lowering, y->dtype, grid, self->relu ? XL_RELU_ACTIVATION : self->activation,
                      saved, y->gradient, behind, partials);
    xl_add_partial_gradient(lowering, bias, grid, partials);
    return behind ? behind : y->gradient;
}

static void forward(xl_op *op, xl_lowering *lowering) {
    xl_emit_activation(lowering, op, ((function_op *)op)->activation, op->inputs[0]->buffer);
}

// Keeping a ReLU's output rather than its input lets the forward pass work in place.
static void backward(xl_op *op, xl_lowering *lowering) {
    const xl_tensor *saved = op->type == &xl_relu_op ? op->output : op->inputs[0];
    xl_add_gradient(lowering, op->inputs[0],
                    xl_emit_activation_backward(lowering, op->output,
                                                ((function_op *)op)->activation, saved->buffer));
}

const xl_op_type xl_relu_op = {"relu", sizeof(function_op), .needs_batch = true, .forward = forward,
                               .backward = backward};
static const xl_op_type function_type = {"function", sizeof(function_op), .needs_batch = true,
                                         .forward = forward, .backward = backward};

xl_activation xl_activation_of(const xl_op *op) {
    return op->type == &function_type ? ((const function_op *)op)->activation : (xl_activation){0};
}

xl_tensor *xl_op_function(xl_graph *graph, xl_tensor *x, xl_function function, double parameter) {
    function_op *self = xl_add_op(
        graph, function == XL_FUNCTION_relu ? &xl_relu_op : &function_type, *x, XL_INPUTS(x));
    self->activation = (xl_activation){function, (float)parameter};
    return self->op.output;
}

xl_tensor *xl_op_relu(xl_graph *graph, xl_tensor *x) {
    return xl_op_function(graph, x, XL_FUNCTION_relu, 0);
}
