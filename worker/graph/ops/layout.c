// Ops that change a tensor's shape or element order, and not its values.
#include "worker/graph/ops/fusion.h"

// One of the two orders is PyTorch's.
static void emit_transpose(xl_lowering *lowering, const xl_tensor *from, const xl_tensor *to,
                           xl_buffer *source, xl_buffer *destination) {
    const int64_t elements = xl_elements_from(to->shape, 1);
    const int64_t width = to->interleave > 1 ? to->interleave : elements / from->interleave;
    const int64_t height = elements / width;
    xl_transpose_args *args =
        XL_EMIT(lowering, transpose, to->dtype, xl_matrix_grid(to->shape.size[0] * height, width),
                .height = xl_make_divisor(height), .width = width);
    xl_bind(lowering, &args->x, source);
    xl_bind(lowering, &args->y, destination);
}

static void transpose_forward(xl_op *op, xl_lowering *lowering) {
    emit_transpose(lowering, op->inputs[0], op->output, op->inputs[0]->buffer,
                   xl_output_buffer(lowering, op, NULL));
}

static void transpose_backward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *dx = xl_gradient_buffer(lowering, op->inputs[0], NULL);
    emit_transpose(lowering, op->output, op->inputs[0], op->output->gradient, dx);
    xl_add_gradient(lowering, op->inputs[0], dx);
}

const xl_op_type xl_transpose_op = {"transpose", sizeof(xl_op), .forward = transpose_forward,
                                    .backward = transpose_backward};

xl_tensor *xl_op_reorder(xl_graph *graph, xl_tensor *x, int64_t interleave) {
    if (x->interleave == interleave)
        return x;
    if (interleave > 1)
        x = xl_op_reorder(graph, x, 1);
    const xl_op *op = xl_add_op(graph, &xl_transpose_op, *x, XL_INPUTS(x));
    op->output->interleave = interleave;
    return op->output;
}

static void reshape_forward(xl_op *op, xl_lowering *lowering) {
    op->output->buffer = op->inputs[0]->buffer;
}

static void reshape_backward(xl_op *op, xl_lowering *lowering) {
    xl_add_gradient(lowering, op->inputs[0], op->output->gradient);
}

static const xl_op_type reshape_op = {"reshape", sizeof(xl_op), .forward = reshape_forward,
                                      .backward = reshape_backward};

xl_tensor *xl_op_reshape(xl_graph *graph, xl_tensor *x, xl_shape shape) {
    const xl_op *op = xl_add_op(graph, &reshape_op, *x, XL_INPUTS(x));
    op->output->shape = shape;
    return op->output;
}
