// y = x weight^T + bias, over the last dimension. It absorbs an activation or a residual addition.
#include "worker/graph/ops/linear.h"

// The backward pass of any activation shares its pass over memory with the bias's gradient.
static bool absorb(xl_op *op, const xl_op *next) {
    xl_product_op *self = (xl_product_op *)op;
    if (self->relu || self->activation.function || op->inputs[XL_PRODUCT_RESIDUAL])
        return false;
    if (next->type == &xl_residual_op) {
        op->inputs[XL_PRODUCT_RESIDUAL] = next->inputs[next->inputs[0] == op->output];
        return true;
    }
    self->activation = xl_activation_of(next);
    return self->activation.function || xl_product_absorb(op, next);
}

static void add_residual(xl_op *op, xl_lowering *lowering, xl_matmul_args *product) {
    xl_buffer *residual = op->inputs[XL_PRODUCT_RESIDUAL]->buffer;
    if (lowering->backend->adds_to_products) {
        xl_bind(lowering, &product->addend, residual);
        return;
    }
    xl_add_args *args =
        XL_EMIT(lowering, add, op->output->dtype, xl_flat_grid(xl_elements(op->output->shape)), 0);
    xl_bind(lowering, &args->a, residual);
    xl_bind(lowering, &args->b, op->output->buffer);
    xl_bind(lowering, &args->sum, op->output->buffer);
}

void xl_pass_gradient_to_residual(xl_op *op, xl_lowering *lowering) {
    xl_tensor *residual = op->inputs[XL_PRODUCT_RESIDUAL];
    if (residual && residual->needs_gradient)
        xl_add_gradient(lowering, residual, op->output->gradient);
}

void xl_finish_linear(xl_linear_op *self, xl_lowering *lowering, xl_matmul_args *product) {
    xl_op *op = &self->product.op;
    product->epilogue.relu = self->product.relu;
    xl_bind(lowering, &product->epilogue.bias, xl_rounded_values(op->inputs[XL_PRODUCT_BIAS]));
    if (op->inputs[XL_PRODUCT_RESIDUAL])
        add_residual(op, lowering, product);
    if (!self->product.activation.function)
        return;
    self->product.before_activation = op->output->buffer;
    if (!self->defers_activation)
        xl_emit_activation(lowering, op, self->product.activation, op->output->buffer);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    xl_linear_op *self = (xl_linear_op *)op;
    xl_buffer *product = xl_output_buffer(lowering, op, NULL);
    const xl_matmul_args shape = {.m = self->rows,
                                  .n = self->out,
                                  .k = self->in,
                                  .transpose_b = !self->transposed,
                                  .c_dtype = op->output->dtype};
    xl_matmul_args *args =
        xl_emit_product(lowering, op->output->dtype, shape, op->inputs[XL_PRODUCT_X]->buffer,
                        xl_rounded_values(op->inputs[XL_PRODUCT_WEIGHT]), product);
    xl_finish_linear(self, lowering, args);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_linear_op *self = (xl_linear_op *)op;
    xl_tensor *x = op->inputs[XL_PRODUCT_X];
    xl_tensor *weight = op->inputs[XL_PRODUCT_WEIGHT];
    xl_pass_gradient_to_residual(op, lowering);
    xl_buffer *dy = xl_product_epilogue_backward(&self->product, lowering, self->out);
    xl_buffer *weight_gradient = xl_gradient_buffer(lowering, weight, NULL);
    xl_matmul_args shape = {.m = self->transposed ? self->in : self->out,
                            .n = self->transposed ? self->out : self->in,
                            .k = self->rows,
                            .transpose_a = true,
                            .c_dtype = XL_F32};
    if (weight_gradient)
        xl_emit_product(lowering, op->output->dtype, shape, self->transposed ? x->buffer : dy,
                        self->transposed ? dy : x->buffer, weight_gradient);
    xl_add_gradient(lowering, weight, weight_gradient);
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    shape = (xl_matmul_args){.m = self->rows,
                             .n = self->in,
                             .k = self->out,
                             .transpose_b = self->transposed,
                             .c_dtype = x->dtype};
    if (dx)
        xl_emit_product(lowering, op->output->dtype, shape, dy, xl_rounded_values(weight), dx);
    xl_add_gradient(lowering, x, dx);
}

const xl_op_type xl_linear_type = {"linear", sizeof(xl_linear_op), .absorb = absorb,
                                   .forward = forward, .backward = backward};

static xl_tensor *add_linear(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias,
                             int64_t out, bool transposed) {
    x = xl_op_reorder(graph, x, weight->interleave);
    xl_tensor y = {.shape = x->shape, .dtype = x->dtype};
    y.shape.size[y.shape.rank - 1] = out;
    xl_linear_op *self = xl_add_op(graph, &xl_linear_type, y, XL_INPUTS(x, weight, bias));
    self->product.op.needs = XL_NEEDS_INPUTS;
    self->in = x->shape.size[x->shape.rank - 1];
    self->out = out;
    self->rows = xl_elements(x->shape) / self->in;
    self->transposed = transposed;
    return self->product.op.output;
}

xl_tensor *xl_op_linear(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias) {
    const int64_t out = weight->shape.size[0];
    const int64_t padded = weight->variable->stored_rows;
    if (padded == out || (bias && bias->variable->stored_rows != padded))
        return add_linear(graph, x, weight, bias, out, false);
    return xl_op_drop_padding(graph, add_linear(graph, x, weight, bias, padded, false), out);
}

xl_tensor *xl_op_linear_transposed(xl_graph *graph, xl_tensor *x, xl_tensor *weight,
                                   xl_tensor *bias) {
    return add_linear(graph, x, weight, bias, weight->shape.size[1], true);
}
