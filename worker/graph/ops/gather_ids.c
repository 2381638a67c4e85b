// Converts while it gathers, so that a dataset whose ids no layer wants is never copied.
#include "worker/graph/ops/gather_ids.h"

#include "worker/graph/lowering.h"

typedef struct {
    xl_op op;
    xl_array values;
    xl_buffer *staged;
} gather_ids_op;

static void forward(xl_op *op, xl_lowering *lowering) {
    const gather_ids_op *self = (gather_ids_op *)op;
    const xl_array *values = &self->values;
    const xl_grid grid =
        xl_matrix_grid(op->output->shape.size[0], xl_elements_from(values->shape, 1));
    xl_gather_ids_args *args =
        XL_EMIT(lowering, gather_ids, XL_F32, grid, .capacity = grid.rows, .width = grid.columns);
    xl_bind(lowering, &args->source,
            self->staged ? self->staged
                         : xl_heap_constant(lowering->heap, values->data, xl_array_bytes(values)));
    xl_bind(lowering, &args->samples, lowering->samples);
    xl_bind(lowering, &args->batch, xl_output_buffer(lowering, op, NULL));
}

static const xl_op_type type = {"gather ids", sizeof(gather_ids_op), .forward = forward};

xl_tensor *xl_op_gather_ids(xl_graph *graph, xl_array values, xl_buffer *staged, int64_t capacity) {
    xl_tensor ids = {.shape = values.shape, .dtype = XL_I32};
    ids.shape.size[0] = capacity;
    gather_ids_op *self = xl_add_op(graph, &type, ids, XL_INPUTS(NULL));
    self->values = values;
    self->staged = staged;
    return self->op.output;
}
