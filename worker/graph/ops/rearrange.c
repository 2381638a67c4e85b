// Ops that read or write through a view: expanding, permuting, slicing, joining and averaging.
#include "worker/graph/ops/fusion.h"
#include "worker/graph/ops/strided.h"

// The output is a copy of `source`, a view of the input.
typedef struct {
    xl_op op;
    xl_view source;
    bool drops_padding;
} copy_op;

static xl_view dense_view(const xl_tensor *tensor, xl_buffer *buffer) {
    return xl_view_of(tensor, buffer, tensor->shape.rank);
}

static xl_view moved_to(xl_view view, xl_buffer *buffer) {
    view.buffer = buffer;
    return view;
}

static void copy_forward(xl_op *op, xl_lowering *lowering) {
    const xl_view source = moved_to(((copy_op *)op)->source, xl_rounded_values(op->inputs[0]));
    xl_emit_terms(lowering, (xl_terms){op->output->shape, source, .scale = 1},
                  dense_view(op->output, xl_output_buffer(lowering, op, NULL)));
}

static xl_terms output_gradient(const xl_op *op) {
    return (xl_terms){op->output->shape, dense_view(op->output, op->output->gradient), .scale = 1};
}

static void copy_backward(xl_op *op, xl_lowering *lowering) {
    xl_tensor *x = op->inputs[0];
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    if (xl_elements(op->output->shape) < xl_elements(x->shape))
        xl_emit_clear(lowering, dx, x->dtype);
    xl_emit_terms(lowering, output_gradient(op), moved_to(((copy_op *)op)->source, dx));
    xl_add_gradient(lowering, x, dx);
}

static void expand_backward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *dx = xl_gradient_buffer(lowering, op->inputs[0], NULL);
    xl_emit_summed_terms(lowering, output_gradient(op), op->inputs[0], dx);
    xl_add_gradient(lowering, op->inputs[0], dx);
}

static const xl_op_type copy_type = {"copy", sizeof(copy_op), .forward = copy_forward,
                                     .backward = copy_backward};
static const xl_op_type expand_type = {"expand", sizeof(copy_op), .forward = copy_forward,
                                       .backward = expand_backward};

// A result of that shape, channels-last if `x` is.
static xl_tensor result_like(const xl_graph *graph, const xl_tensor *x, xl_shape shape) {
    return (xl_tensor){.shape = shape,
                       .dtype = graph->variables->compute_dtype,
                       .interleave = x->interleave > 1 ? xl_channels_last(shape) : 1};
}

static xl_tensor *add_copy(xl_graph *graph, const xl_op_type *type, xl_tensor *x, xl_tensor y,
                           xl_view source) {
    copy_op *self = xl_add_op(graph, type, y, XL_INPUTS(x));
    self->source = source;
    return self->op.output;
}

xl_tensor *xl_op_expand(xl_graph *graph, xl_tensor *x, xl_shape shape) {
    x = xl_make_strided(graph, x);
    return add_copy(graph, &expand_type, x, result_like(graph, x, shape),
                    xl_view_of(x, NULL, shape.rank));
}

xl_tensor *xl_op_permute(xl_graph *graph, xl_tensor *x, const int *order) {
    x = xl_make_strided(graph, x);
    const xl_view stored = dense_view(x, NULL);
    xl_view source = {0};
    xl_tensor y = {.shape.rank = x->shape.rank, .dtype = x->dtype};
    for (int i = 0; i < y.shape.rank; i++) {
        y.shape.size[i] = x->shape.size[order[i]];
        source.stride[i] = stored.stride[order[i]];
    }
    // Moving the channels to or from the end only renames the same memory.
    for (int channels_last = 1; channels_last >= 0; channels_last--) {
        y.interleave = channels_last ? xl_channels_last(y.shape) : 1;
        if (memcmp(dense_view(&y, NULL).stride, source.stride, sizeof source.stride) != 0)
            continue;
        xl_tensor *renamed = xl_op_reshape(graph, x, y.shape);
        renamed->interleave = y.interleave;
        return renamed;
    }
    return add_copy(graph, &copy_type, x, y, source);
}

xl_tensor *xl_op_slice(xl_graph *graph, xl_tensor *x, int dimension, int64_t start, int64_t count,
                       int64_t step) {
    x = xl_make_strided(graph, x);
    xl_shape shape = x->shape;
    xl_view source = dense_view(x, NULL);
    shape.size[dimension] = count;
    source.start = start * source.stride[dimension];
    source.stride[dimension] *= count > 1 ? step : 1;
    return add_copy(graph, &copy_type, x, result_like(graph, x, shape), source);
}

xl_tensor *xl_op_drop_padding(xl_graph *graph, xl_tensor *x, int64_t width) {
    xl_tensor *y = xl_op_slice(graph, x, x->shape.rank - 1, 0, width, 1);
    ((copy_op *)y->producer)->drops_padding = true;
    return y;
}

xl_tensor *xl_padded_source(xl_tensor *x) {
    const bool sliced = x->producer && x->producer->type == &copy_type;
    return sliced && ((copy_op *)x->producer)->drops_padding ? x->producer->inputs[0] : x;
}

typedef struct {
    xl_op op;
    int dimension;
} concatenate_op;

// Where input `index` lies in a buffer that is laid out like the output.
static xl_view part_of(const xl_op *op, int index, xl_buffer *buffer) {
    const int dimension = ((const concatenate_op *)op)->dimension;
    xl_view view = dense_view(op->output, buffer);
    view.start = index * op->inputs[0]->shape.size[dimension] * view.stride[dimension];
    return view;
}

static void concatenate_forward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *y = xl_output_buffer(lowering, op, NULL);
    for (int i = 0; i < 2; i++) {
        const xl_tensor *x = op->inputs[i];
        xl_emit_terms(lowering, (xl_terms){x->shape, dense_view(x, x->buffer), .scale = 1},
                      part_of(op, i, y));
    }
}

static void concatenate_backward(xl_op *op, xl_lowering *lowering) {
    for (int i = 0; i < 2; i++) {
        xl_tensor *x = op->inputs[i];
        xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
        if (dx)
            xl_emit_terms(lowering,
                          (xl_terms){x->shape, part_of(op, i, op->output->gradient), .scale = 1},
                          dense_view(x, dx));
        xl_add_gradient(lowering, x, dx);
    }
}

static const xl_op_type concatenate_type = {"concatenation", sizeof(concatenate_op),
                                            .forward = concatenate_forward,
                                            .backward = concatenate_backward};

xl_tensor *xl_op_concatenate(xl_graph *graph, xl_tensor *a, xl_tensor *b, int dimension) {
    a = xl_make_strided(graph, a);
    b = xl_make_strided(graph, b);
    xl_shape shape = a->shape;
    shape.size[dimension] += b->shape.size[dimension];
    concatenate_op *self =
        xl_add_op(graph, &concatenate_type, result_like(graph, a->interleave > 1 ? a : b, shape),
                  XL_INPUTS(a, b));
    self->dimension = dimension;
    return self->op.output;
}

static xl_terms shares_of(const xl_op *op, const xl_tensor *tensor, xl_buffer *buffer) {
    const xl_shape shape = op->inputs[0]->shape;
    return (xl_terms){shape, dense_view(tensor, buffer),
                      .scale = (double)xl_elements(op->output->shape) / (double)xl_elements(shape)};
}

static void mean_forward(xl_op *op, xl_lowering *lowering) {
    xl_emit_summed_terms(lowering, shares_of(op, op->inputs[0], op->inputs[0]->buffer), op->output,
                         xl_output_buffer(lowering, op, NULL));
}

static void mean_backward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *dx = xl_gradient_buffer(lowering, op->inputs[0], NULL);
    xl_emit_terms(lowering, shares_of(op, op->output, op->output->gradient),
                  dense_view(op->inputs[0], dx));
    xl_add_gradient(lowering, op->inputs[0], dx);
}

static const xl_op_type mean_type = {"mean", sizeof(xl_op), .forward = mean_forward,
                                     .backward = mean_backward};

xl_tensor *xl_op_mean(xl_graph *graph, xl_tensor *x, unsigned dimensions) {
    x = xl_make_strided(graph, x);
    xl_shape shape = x->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.size[i] = dimensions >> i & 1 ? 1 : shape.size[i];
    const xl_op *op = xl_add_op(graph, &mean_type, result_like(graph, x, shape), XL_INPUTS(x));
    return op->output;
}
