// Gathers windows of tokens, or of their successors.
#include "worker/graph/ops/gather_tokens.h"

#include "worker/graph/lowering.h"

typedef struct {
    xl_op op;
    xl_token_source source;
    bool next;
} gather_op;

static void forward(xl_op *op, xl_lowering *lowering) {
    const gather_op *self = (gather_op *)op;
    const xl_token_source *source = &self->source;
    const int64_t capacity = op->output->shape.size[0];
    xl_gather_tokens_args *args =
        XL_EMIT(lowering, gather_tokens, XL_F32, xl_matrix_grid(capacity, source->length),
                .token_dtype = source->tokens.dtype, .run_count = source->run_count,
                .capacity = capacity, .length = source->length, .next = self->next);
    xl_bind(lowering, &args->tokens,
            xl_heap_constant(lowering->heap, source->tokens.data, xl_array_bytes(&source->tokens)));
    xl_bind(
        lowering, &args->runs,
        xl_heap_constant(lowering->heap, source->runs, source->run_count * sizeof *source->runs));
    xl_bind(lowering, &args->samples, lowering->samples);
    xl_bind(lowering, &args->batch, xl_output_buffer(lowering, op, NULL));
}

static const xl_op_type type = {"gather tokens", sizeof(gather_op), .forward = forward};

xl_tensor *xl_op_gather_tokens(xl_graph *graph, xl_token_source source, int64_t capacity,
                               bool next) {
    const xl_tensor batch = {.shape = XL_SHAPE(capacity, source.length), .dtype = XL_I32};
    gather_op *self = xl_add_op(graph, &type, batch, XL_INPUTS(NULL));
    self->source = source;
    self->next = next;
    return self->op.output;
}
