// Dropout. Its backward pass applies the same mask to the gradient.
#include "worker/graph/lowering.h"
#include "worker/graph/ops.h"

typedef struct {
    xl_op op;
    double probability;
    uint32_t stream;
} dropout_op;

static void emit(const dropout_op *self, xl_lowering *lowering, xl_buffer *from, xl_buffer *to) {
    const xl_tensor *y = self->op.output;
    const int64_t width = xl_elements_from(y->shape, 1);
    xl_dropout_args *args =
        XL_EMIT(lowering, dropout, y->dtype, xl_matrix_grid(y->shape.size[0], width),
                .width = width, .order = xl_make_element_order(width, y->interleave),
                .stream = self->stream, .probability = (float)self->probability,
                .scale = self->probability < 1 ? (float)(1 / (1 - self->probability)) : 0);
    xl_bind(lowering, &args->x, from);
    xl_bind(lowering, &args->y, to);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *x = op->inputs[0]->buffer;
    emit((dropout_op *)op, lowering, x, xl_output_buffer(lowering, op, x));
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *dx = xl_gradient_buffer(lowering, op->inputs[0], op->output->gradient);
    emit((dropout_op *)op, lowering, op->output->gradient, dx);
    xl_add_gradient(lowering, op->inputs[0], dx);
}

static const xl_op_type type = {"dropout", sizeof(dropout_op), .forward = forward,
                                .backward = backward};

xl_tensor *xl_op_dropout(xl_graph *graph, xl_tensor *x, double probability) {
    if (!graph->training || probability == 0)
        return x;
    dropout_op *self = xl_add_op(graph, &type, *x, XL_INPUTS(x));
    self->op.needs = XL_NEEDS_NOTHING;
    self->probability = probability;
    self->stream = XL_STREAM_OPS + graph->random_ops++;
    return self->op.output;
}
