// The ops that start a graph: a batch of inputs, and a batch of labels.
#include "worker/graph/ops/fusion.h"

typedef struct {
    xl_op op;
    xl_input_source source;
} gather_op;

static xl_buffer *upload(xl_lowering *lowering, const xl_array *array) {
    return xl_heap_constant(lowering->heap, array->data, xl_array_bytes(array));
}

static bool absorb_transpose(xl_op *op, const xl_op *next) {
    return next->type == &xl_transpose_op &&
           next->output->interleave == ((gather_op *)op)->source.channels &&
           op->output->interleave == 1;
}

static void gather_inputs(xl_op *op, xl_lowering *lowering) {
    const xl_input_source *source = &((gather_op *)op)->source;
    const int64_t capacity = op->output->shape.size[0];
    const int64_t plane = xl_elements_from(op->output->shape, 1) / source->channels;
    xl_gather_inputs_args *args = XL_EMIT(
        lowering, gather_inputs, op->output->dtype,
        xl_matrix_grid(capacity * source->channels, plane), .source_dtype = source->values.dtype,
        .capacity = capacity, .plane = plane, .channels = xl_make_divisor(source->channels),
        .channels_last = op->output->interleave > 1);
    xl_bind(lowering, &args->source, upload(lowering, &source->values));
    xl_bind(lowering, &args->affine,
            upload(lowering, &(xl_array){XL_F32, XL_SHAPE(source->channels, 2), source->affine}));
    xl_bind(lowering, &args->samples, lowering->samples);
    xl_bind(lowering, &args->batch, xl_output_buffer(lowering, op, NULL));
}

static void gather_labels(xl_op *op, xl_lowering *lowering) {
    const int64_t capacity = op->output->shape.size[0];
    const int64_t width = xl_elements_from(op->output->shape, 1);
    xl_gather_labels_args *args =
        XL_EMIT(lowering, gather_labels, XL_F32, xl_matrix_grid(capacity, width),
                .capacity = capacity, .width = width);
    xl_bind(lowering, &args->source, upload(lowering, &((gather_op *)op)->source.values));
    xl_bind(lowering, &args->samples, lowering->samples);
    xl_bind(lowering, &args->batch, xl_output_buffer(lowering, op, NULL));
}

static const xl_op_type inputs_op = {"gather inputs", sizeof(gather_op), .absorb = absorb_transpose,
                                     .forward = gather_inputs};
static const xl_op_type labels_op = {"gather labels", sizeof(gather_op), .forward = gather_labels};

static xl_tensor *add_gather(xl_graph *graph, const xl_op_type *type, xl_input_source source,
                             xl_dtype dtype, int64_t capacity) {
    xl_tensor batch = {.shape = source.values.shape, .dtype = dtype};
    batch.shape.size[0] = capacity;
    gather_op *self = xl_add_op(graph, type, batch, XL_INPUTS(NULL));
    self->source = source;
    return self->op.output;
}

xl_tensor *xl_op_gather_inputs(xl_graph *graph, xl_input_source source, int64_t capacity) {
    return add_gather(graph, &inputs_op, source, graph->variables->compute_dtype, capacity);
}

xl_tensor *xl_op_gather_labels(xl_graph *graph, xl_array labels, int64_t capacity) {
    return add_gather(graph, &labels_op, (xl_input_source){.values = labels}, XL_I32, capacity);
}
