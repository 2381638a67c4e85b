// Rotary position embedding, from a table of cosines and sines.
#include "worker/graph/lowering.h"
#include "worker/graph/ops.h"
#include "worker/graph/ops/attention.h"

typedef struct {
    xl_op op;
    int64_t half;
    const double *frequencies;
    xl_buffer *table;
} rotate_op;

static void emit(const rotate_op *self, xl_lowering *lowering, xl_buffer *from, xl_buffer *to,
                 float direction) {
    const xl_tensor *y = self->op.output;
    const int64_t head_size = 2 * self->half;
    xl_rotate_args *args = XL_EMIT(
        lowering, rotate, y->dtype, xl_matrix_grid(xl_elements(y->shape) / head_size, self->half),
        .heads = xl_make_divisor(y->shape.size[2] / head_size),
        .length = xl_make_divisor(y->shape.size[1]), .half = self->half, .direction = direction);
    xl_bind(lowering, &args->x, from);
    xl_bind(lowering, &args->y, to);
    xl_bind(lowering, &args->table, self->table);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *x = op->inputs[0]->buffer;
    emit((rotate_op *)op, lowering, x, xl_output_buffer(lowering, op, x), 1);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_buffer *dx = xl_gradient_buffer(lowering, op->inputs[0], op->output->gradient);
    emit((rotate_op *)op, lowering, op->output->gradient, dx, -1);
    xl_add_gradient(lowering, op->inputs[0], dx);
}

static const xl_op_type type = {"rotate", sizeof(rotate_op), .forward = forward,
                                .backward = backward};

static void fill_table(const void *op, void *contents) {
    const rotate_op *self = op;
    const int64_t half = self->half;
    const int64_t positions = (int64_t)(self->table->bytes / sizeof(float)) / (2 * half);
    float *table = contents;
    for (int64_t position = 0; position < positions; position++)
        for (int64_t i = 0; i < half; i++) {
            // Rounded to fp32, as it was when published models were trained.
            const float angle = (float)position * (float)self->frequencies[i];
            table[position * 2 * half + i] = cosf(angle);
            table[(position * 2 + 1) * half + i] = sinf(angle);
        }
}

// All the layers of a model share one table. It is filled once the model is known to fit.
static xl_buffer *table_for(const xl_graph *graph, const rotate_op *self, int64_t positions) {
    const int64_t half = self->half;
    const size_t bytes = positions * 2 * half * sizeof(float);
    for (int i = 0; i < graph->ops.count; i++) {
        const rotate_op *other = (const rotate_op *)graph->ops.items[i];
        if (other != self && other->op.type == &type && other->half == half &&
            other->table->bytes == bytes &&
            memcmp(other->frequencies, self->frequencies, half * sizeof(double)) == 0)
            return other->table;
    }
    return xl_heap_computed(graph->variables->heap, bytes, fill_table, self);
}

xl_tensor *xl_op_rotate(xl_graph *graph, xl_tensor *x, int64_t head_size,
                        const double *frequencies) {
    x = xl_op_reorder(graph, x, 1);
    rotate_op *self = xl_add_op(graph, &type, *x, XL_INPUTS(x));
    self->half = head_size / 2;
    self->frequencies = xl_duplicate(graph->arena, frequencies, self->half * sizeof(double));
    self->table = table_for(graph, self, xl_max(x->shape.size[1], graph->cache_length));
    return self->op.output;
}
