// Two-dimensional max pooling.
#include "worker/graph/ops/fusion.h"

static xl_grid pixel_grid(const xl_pool_op *self, const xl_tensor *tensor) {
    return xl_matrix_grid(xl_elements(tensor->shape) / self->shape.channels, self->shape.channels);
}

xl_max_pool_args *xl_emit_max_pool(xl_pool_op *self, xl_lowering *lowering) {
    const xl_tensor *y = self->op.output;
    if (y->needs_gradient)
        self->winners = xl_scratch(lowering, xl_elements(y->shape), XL_U16);
    xl_max_pool_args *args =
        XL_EMIT(lowering, max_pool, y->dtype, pixel_grid(self, y), .shape = self->shape);
    xl_bind(lowering, &args->x, self->op.inputs[0]->buffer);
    xl_bind(lowering, &args->y, xl_output_buffer(lowering, &self->op, NULL));
    xl_bind(lowering, &args->winners, self->winners);
    return args;
}

static void forward(xl_op *op, xl_lowering *lowering) {
    xl_emit_max_pool((xl_pool_op *)op, lowering);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    const xl_pool_op *self = (xl_pool_op *)op;
    xl_tensor *x = op->inputs[0];
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    xl_max_pool_backward_args *args =
        XL_EMIT(lowering, max_pool_backward, x->dtype, pixel_grid(self, x), .shape = self->shape);
    xl_bind(lowering, &args->dy, op->output->gradient);
    xl_bind(lowering, &args->winners, self->winners);
    xl_bind(lowering, &args->dx, dx);
    xl_add_gradient(lowering, x, dx);
}

const xl_op_type xl_max_pool_op = {"max pool", sizeof(xl_pool_op), .forward = forward,
                                   .backward = backward};

xl_tensor *xl_op_max_pool(xl_graph *graph, xl_tensor *x, xl_pool_shape shape) {
    x = xl_op_reorder(graph, x, xl_channels_last(x->shape));
    xl_tensor y = {.shape = XL_SHAPE(x->shape.size[0], shape.channels, shape.down.output.value,
                                     shape.across.output.value),
                   .dtype = x->dtype};
    y.interleave = xl_channels_last(y.shape);
    xl_pool_op *self = xl_add_op(graph, &xl_max_pool_op, y, XL_INPUTS(x));
    self->shape = shape;
    return self->op.output;
}
