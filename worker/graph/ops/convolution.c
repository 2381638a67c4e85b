// Convolution of channels-last tensors.
#include "worker/graph/ops/fusion.h"

typedef struct {
    xl_product_op product;
    xl_convolution_shape shape;
} convolution_op;

static xl_convolution_args *emit(const convolution_op *self, xl_lowering *lowering,
                                 xl_convolution_role role, xl_buffer *input, xl_buffer *weight,
                                 xl_buffer *output) {
    xl_convolution_args *args = XL_EMIT_ROUTINE(
        lowering, convolution, self->product.op.output->dtype, .role = role, .shape = self->shape);
    xl_bind(lowering, &args->input, input);
    xl_bind(lowering, &args->weight, weight);
    xl_bind(lowering, &args->output, output);
    return args;
}

static void forward(xl_op *op, xl_lowering *lowering) {
    const convolution_op *self = (convolution_op *)op;
    xl_convolution_args *args = emit(
        self, lowering, XL_WRITES_OUTPUT, op->inputs[XL_PRODUCT_X]->buffer,
        xl_rounded_values(op->inputs[XL_PRODUCT_WEIGHT]), xl_output_buffer(lowering, op, NULL));
    args->epilogue.relu = self->product.relu;
    xl_bind(lowering, &args->epilogue.bias, xl_rounded_values(op->inputs[XL_PRODUCT_BIAS]));
}

static void backward(xl_op *op, xl_lowering *lowering) {
    convolution_op *self = (convolution_op *)op;
    xl_tensor *x = op->inputs[XL_PRODUCT_X];
    xl_tensor *weight = op->inputs[XL_PRODUCT_WEIGHT];
    xl_buffer *dy =
        xl_product_epilogue_backward(&self->product, lowering, self->shape.out_channels);
    xl_buffer *weight_gradient = xl_gradient_buffer(lowering, weight, NULL);
    if (weight_gradient)
        emit(self, lowering, XL_WRITES_WEIGHT, x->buffer, weight_gradient, dy);
    xl_add_gradient(lowering, weight, weight_gradient);
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    if (dx)
        emit(self, lowering, XL_WRITES_INPUT, dx, xl_rounded_values(weight), dy);
    xl_add_gradient(lowering, x, dx);
}

static const xl_op_type type = {"convolution", sizeof(convolution_op), .absorb = xl_product_absorb,
                                .forward = forward, .backward = backward};

xl_tensor *xl_op_convolution(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias,
                             const xl_convolution_shape *shape) {
    x = xl_op_reorder(graph, x, xl_channels_last(x->shape));
    xl_tensor y = {.shape = x->shape, .dtype = x->dtype};
    y.shape.size[1] = shape->out_channels;
    memcpy(y.shape.size + 2, shape->output, shape->spatial_rank * sizeof *shape->output);
    y.interleave = xl_channels_last(y.shape);
    convolution_op *self = xl_add_op(graph, &type, y, XL_INPUTS(x, weight, bias));
    self->shape = *shape;
    return self->product.op.output;
}
