// Addition, subtraction and multiplication, with broadcasting.
#include "worker/graph/ops/fusion.h"
#include "worker/graph/ops/strided.h"

typedef struct {
    xl_op op;
    bool multiplies;
    double b_scale;
} binary_op;

bool xl_broadcast_shapes(xl_shape a, xl_shape b, xl_shape *result) {
    const xl_shape shorter = a.rank < b.rank ? a : b;
    *result = a.rank < b.rank ? b : a;
    for (int i = 0; i < shorter.rank; i++) {
        int64_t *size = &result->size[result->rank - shorter.rank + i];
        if (*size != shorter.size[i] && *size != 1 && shorter.size[i] != 1)
            return false;
        *size = xl_max(*size, shorter.size[i]);
    }
    return true;
}

static xl_view operand_view(const xl_op *op, int index) {
    return xl_view_of(op->inputs[index], xl_rounded_values(op->inputs[index]),
                      op->output->shape.rank);
}

static bool is_like_output(const xl_op *op, const xl_tensor *input) {
    return !input->variable && xl_same_shape(input->shape, op->output->shape) &&
           input->interleave == op->output->interleave;
}

static void forward(xl_op *op, xl_lowering *lowering) {
    const binary_op *self = (binary_op *)op;
    const xl_tensor *y = op->output;
    const xl_tensor *latest = op->inputs[is_like_output(op, op->inputs[1])];
    // The operands may be two views of one buffer.
    const bool in_place =
        is_like_output(op, latest) && op->inputs[0]->buffer != op->inputs[1]->buffer;
    xl_buffer *result = xl_output_buffer(lowering, op, in_place ? latest->buffer : NULL);
    const xl_terms terms = {y->shape, operand_view(op, 0), operand_view(op, 1),
                            1,        self->b_scale,       self->multiplies};
    xl_emit_terms(lowering, terms, xl_view_of(y, result, y->shape.rank));
}

static void backward(xl_op *op, xl_lowering *lowering) {
    const binary_op *self = (binary_op *)op;
    const xl_tensor *y = op->output;
    for (int i = 0; i < 2; i++) {
        xl_tensor *input = op->inputs[i];
        xl_terms terms = {y->shape, xl_view_of(y, y->gradient, y->shape.rank),
                          .scale = i ? self->b_scale : 1, .multiplies = true};
        if (self->multiplies)
            terms.b = operand_view(op, 1 - i);
        if (!input->needs_gradient)
            continue;
        xl_buffer *gradient = y->gradient;
        if (self->multiplies || terms.scale != 1 || !is_like_output(op, input)) {
            gradient =
                xl_gradient_buffer(lowering, input, is_like_output(op, input) ? y->gradient : NULL);
            xl_emit_summed_terms(lowering, terms, input, gradient);
        }
        xl_add_gradient(lowering, input, gradient);
    }
}

static const xl_op_type binary_type = {"arithmetic", sizeof(binary_op), .forward = forward,
                                       .backward = backward};
const xl_op_type xl_residual_op = {"addition", sizeof(binary_op), .forward = forward,
                                   .backward = backward};

static xl_tensor *add_binary(xl_graph *graph, xl_tensor *a, xl_tensor *b, bool multiplies,
                             double b_scale) {
    a = xl_make_strided(graph, a);
    b = xl_make_strided(graph, b);
    xl_tensor y = {.dtype = graph->variables->compute_dtype};
    xl_broadcast_shapes(a->shape, b->shape, &y.shape);
    y.interleave = a->interleave > 1 || b->interleave > 1 ? xl_channels_last(y.shape) : 1;
    binary_op *self = xl_add_op(graph, &binary_type, y, XL_INPUTS(a, b));
    self->op.needs = multiplies ? XL_NEEDS_INPUTS : XL_NEEDS_NOTHING;
    self->multiplies = multiplies;
    self->b_scale = b_scale;
    if (!multiplies && b_scale == 1 && is_like_output(&self->op, a) && is_like_output(&self->op, b))
        self->op.type = &xl_residual_op;
    return self->op.output;
}

xl_tensor *xl_op_add(xl_graph *graph, xl_tensor *a, xl_tensor *b) {
    return add_binary(graph, a, b, false, 1);
}

xl_tensor *xl_op_subtract(xl_graph *graph, xl_tensor *a, xl_tensor *b) {
    return add_binary(graph, a, b, false, -1);
}

xl_tensor *xl_op_multiply(xl_graph *graph, xl_tensor *a, xl_tensor *b) {
    return add_binary(graph, a, b, true, 1);
}
