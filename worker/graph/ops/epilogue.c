// The ReLU op, and the bias and ReLU that linear layers and convolutions fuse.
#include "worker/graph/ops/fusion.h"

// With `y`, also writes to `dx` the gradient behind the ReLU that produced it. `sums` may be NULL.
static void emit_backward(xl_lowering *lowering, xl_dtype dtype, xl_grid grid, xl_buffer *dy,
                          xl_buffer *y, xl_buffer *dx, xl_buffer *sums) {
    const bool two_stages = sums && grid.slabs > 1;
    xl_buffer *partials =
        two_stages ? xl_scratch(lowering, grid.slabs * grid.columns, XL_F32) : sums;
    xl_epilogue_backward_args *args =
        XL_EMIT(lowering, epilogue_backward, dtype, grid, .width = grid.columns);
    xl_bind(lowering, &args->dy, dy);
    xl_bind(lowering, &args->y, y);
    xl_bind(lowering, &args->dx, dx);
    xl_bind(lowering, &args->sums, partials);
    if (two_stages)
        xl_emit_column_sums(lowering, partials, xl_partials_grid(grid), sums);
}

void xl_emit_column_sums(xl_lowering *lowering, xl_buffer *matrix, xl_grid slabs, xl_buffer *sums) {
    emit_backward(lowering, XL_F32, slabs, matrix, NULL, NULL, sums);
}

bool xl_product_absorb(xl_op *self, const xl_op *next) {
    ((xl_product_op *)self)->relu |= next->type == &xl_relu_op;
    return next->type == &xl_relu_op;
}

xl_buffer *xl_product_epilogue_backward(xl_product_op *self, xl_lowering *lowering, int64_t width) {
    const xl_tensor *y = self->op.output;
    xl_tensor *bias = self->op.inputs[XL_PRODUCT_BIAS];
    xl_buffer *bias_gradient = xl_gradient_buffer(lowering, bias, NULL);
    xl_buffer *behind_relu = self->relu ? xl_gradient_buffer(lowering, y, y->gradient) : NULL;
    if (bias_gradient || behind_relu)
        emit_backward(lowering, y->dtype,
                      xl_slab_grid(lowering, xl_elements(y->shape) / width, width), y->gradient,
                      behind_relu ? y->buffer : NULL, behind_relu, bias_gradient);
    xl_add_gradient(lowering, bias, bias_gradient);
    return behind_relu ? behind_relu : y->gradient;
}

static void forward(xl_op *self, xl_lowering *lowering) {
    const xl_tensor *x = self->inputs[0];
    xl_epilogue_args *args =
        XL_EMIT(lowering, epilogue, x->dtype, xl_flat_grid(xl_elements(x->shape)), .relu = true);
    xl_bind(lowering, &args->x, x->buffer);
    xl_bind(lowering, &args->y, xl_output_buffer(lowering, self, x->buffer));
}

static void backward(xl_op *self, xl_lowering *lowering) {
    const xl_tensor *y = self->output;
    xl_buffer *dx = xl_gradient_buffer(lowering, self->inputs[0], y->gradient);
    emit_backward(lowering, y->dtype, xl_flat_grid(xl_elements(y->shape)), y->gradient, y->buffer,
                  dx, NULL);
    xl_add_gradient(lowering, self->inputs[0], dx);
}

const xl_op_type xl_relu_op = {"relu", sizeof(xl_op), .forward = forward, .backward = backward};

xl_tensor *xl_op_relu(xl_graph *graph, xl_tensor *x) {
    const xl_op *op = xl_add_op(graph, &xl_relu_op, *x, XL_INPUTS(x));
    return op->output;
}
