// y = x weight^T + bias, over the last dimension.
#include "worker/graph/ops/fusion.h"

typedef struct {
    int64_t rows, in, out;
} sizes;

static sizes sizes_of(const xl_op *op) {
    const xl_shape weight = op->inputs[XL_PRODUCT_WEIGHT]->shape;
    return (sizes){xl_elements(op->output->shape) / weight.size[0], weight.size[1], weight.size[0]};
}

static void bind_operands(xl_lowering *lowering, xl_matmul_args *args, xl_buffer *a, xl_buffer *b,
                          xl_buffer *c) {
    xl_bind(lowering, &args->a, a);
    xl_bind(lowering, &args->b, b);
    xl_bind(lowering, &args->c, c);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    const sizes size = sizes_of(op);
    const xl_dtype dtype = op->output->dtype;
    xl_matmul_args *args = XL_EMIT_ROUTINE(lowering, matmul, dtype, .m = size.rows, .n = size.out,
                                           .k = size.in, .transpose_b = true, .c_dtype = dtype,
                                           .epilogue.relu = ((xl_product_op *)op)->relu);
    bind_operands(lowering, args, op->inputs[XL_PRODUCT_X]->buffer,
                  xl_rounded_values(op->inputs[XL_PRODUCT_WEIGHT]),
                  xl_output_buffer(lowering, op, NULL));
    xl_bind(lowering, &args->epilogue.bias, xl_rounded_values(op->inputs[XL_PRODUCT_BIAS]));
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_tensor *x = op->inputs[XL_PRODUCT_X];
    xl_tensor *weight = op->inputs[XL_PRODUCT_WEIGHT];
    const sizes size = sizes_of(op);
    xl_buffer *dy = xl_product_epilogue_backward((xl_product_op *)op, lowering, size.out);
    xl_buffer *weight_gradient = xl_gradient_buffer(lowering, weight, NULL);
    if (weight_gradient)
        bind_operands(lowering,
                      XL_EMIT_ROUTINE(lowering, matmul, x->dtype, .m = size.out, .n = size.in,
                                      .k = size.rows, .transpose_a = true, .c_dtype = XL_F32),
                      dy, x->buffer, weight_gradient);
    xl_add_gradient(lowering, weight, weight_gradient);
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    if (dx)
        bind_operands(lowering,
                      XL_EMIT_ROUTINE(lowering, matmul, x->dtype, .m = size.rows, .n = size.in,
                                      .k = size.out, .c_dtype = x->dtype),
                      dy, xl_rounded_values(weight), dx);
    xl_add_gradient(lowering, x, dx);
}

static const xl_op_type linear_op = {"linear", sizeof(xl_product_op), .absorb = xl_product_absorb,
                                     .forward = forward, .backward = backward};

xl_tensor *xl_op_linear(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias) {
    x = xl_op_reorder(graph, x, weight->interleave);
    xl_tensor y = {.shape = x->shape, .dtype = x->dtype};
    y.shape.size[y.shape.rank - 1] = weight->shape.size[0];
    const xl_op *op = xl_add_op(graph, &linear_op, y, XL_INPUTS(x, weight, bias));
    return op->output;
}
