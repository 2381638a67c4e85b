// The ops that start a graph: a batch of inputs, and a batch of labels.
#include "worker/graph/ops/fusion.h"

typedef struct {
    xl_op op;
    xl_input_source source;
} gather_op;

static xl_buffer *upload(xl_lowering *lowering, const xl_array *array) {
    return xl_heap_constant(lowering->heap, array->data, xl_array_bytes(array));
}

static xl_buffer *rows_of(xl_lowering *lowering, const xl_input_source *source) {
    return source->staged ? source->staged : upload(lowering, &source->values);
}

static bool absorb_transpose(xl_op *op, const xl_op *next) {
    return next->type == &xl_transpose_op &&
           next->output->interleave == ((gather_op *)op)->source.channels &&
           op->output->interleave == 1;
}

// With moves, also emits the call that fills `origins`.
static xl_gather_shape plan_gather(const gather_op *self, xl_lowering *lowering,
                                   xl_buffer **origins) {
    const xl_shape stored = self->source.values.shape;
    const xl_shape batch = self->op.output->shape;
    int64_t height = 1;
    int64_t width = xl_elements_from(batch, 1) / self->source.channels;
    if (self->source.moves) {
        height = batch.size[batch.rank - 2];
        width = batch.size[batch.rank - 1];
        *origins = xl_scratch(lowering, batch.size[0] * (height + width), XL_I32);
        xl_trace_moves_args *args =
            XL_EMIT(lowering, trace_moves, XL_F32, xl_matrix_grid(batch.size[0], height + width),
                    .moves = *self->source.moves, .height = height, .width = width);
        xl_bind(lowering, &args->origins, *origins);
    }
    const int64_t planes = xl_elements_from(batch, 1) / (height * width);
    return (xl_gather_shape){.capacity = batch.size[0],
                             .planes = planes,
                             .stored_plane = xl_elements_from(stored, 1) / planes,
                             .stored_width = stored.size[stored.rank - 1],
                             .lines = xl_make_divisor(height),
                             .width = width,
                             .rows = xl_make_divisor(planes * height)};
}

static xl_grid grid_of(xl_gather_shape shape) {
    return xl_matrix_grid(shape.capacity * shape.rows.value, shape.width);
}

static void bind_shape(xl_lowering *lowering, xl_gather_shape *shape, xl_buffer *origins) {
    xl_bind(lowering, &shape->samples, lowering->samples);
    xl_bind(lowering, &shape->origins, origins);
}

static void gather_inputs(xl_op *op, xl_lowering *lowering) {
    const xl_input_source *source = &((gather_op *)op)->source;
    const int64_t channels = source->channels;
    xl_buffer *origins = NULL;
    xl_gather_shape shape = plan_gather((gather_op *)op, lowering, &origins);
    const bool mixes_colours = op->output->interleave == XL_COLOURS && shape.planes == XL_COLOURS;
    if (mixes_colours)
        shape.rows = shape.lines;
    xl_gather_inputs_args *args = XL_EMIT(
        lowering, gather_inputs, op->output->dtype, grid_of(shape),
        .source_dtype = source->values.dtype, .shape = shape,
        .planes_per_channel = xl_make_divisor(shape.planes / channels), .channels = channels,
        .channels_last = op->output->interleave > 1, .mixes_colours = mixes_colours);
    bind_shape(lowering, &args->shape, origins);
    xl_bind(lowering, &args->source, rows_of(lowering, source));
    xl_bind(lowering, &args->affine,
            upload(lowering, &(xl_array){XL_F32, XL_SHAPE(channels, 2), source->affine}));
    if (origins)
        xl_bind(lowering, &args->fills,
                upload(lowering, &(xl_array){XL_F32, XL_SHAPE(source->moves->count, channels),
                                             source->fills}));
    xl_bind(lowering, &args->batch, xl_output_buffer(lowering, op, NULL));
}

static void gather_labels(xl_op *op, xl_lowering *lowering) {
    xl_buffer *origins = NULL;
    const xl_gather_shape shape = plan_gather((gather_op *)op, lowering, &origins);
    xl_gather_labels_args *args =
        XL_EMIT(lowering, gather_labels, XL_F32, grid_of(shape), .shape = shape);
    bind_shape(lowering, &args->shape, origins);
    xl_bind(lowering, &args->source, rows_of(lowering, &((gather_op *)op)->source));
    xl_bind(lowering, &args->batch, xl_output_buffer(lowering, op, NULL));
}

static const xl_op_type inputs_op = {"gather inputs", sizeof(gather_op), .absorb = absorb_transpose,
                                     .forward = gather_inputs};
static const xl_op_type labels_op = {"gather labels", sizeof(gather_op), .forward = gather_labels};

xl_shape xl_moved_shape(xl_shape shape, const xl_moves *moves) {
    for (int axis = 0; axis < 2 && moves; axis++)
        shape.size[shape.rank - 2 + axis] = moves->items[moves->count - 1].axes[axis].outputs;
    return shape;
}

static xl_tensor *add_gather(xl_graph *graph, const xl_op_type *type, xl_input_source source,
                             xl_dtype dtype, int64_t capacity) {
    xl_tensor batch = {.shape = xl_moved_shape(source.values.shape, source.moves), .dtype = dtype};
    batch.shape.size[0] = capacity;
    if (source.moves && !source.fills)
        source.fills = xl_alloc(graph->arena, sizeof(float) * XL_MAX_MOVES * source.channels);
    gather_op *self = xl_add_op(graph, type, batch, XL_INPUTS(NULL));
    self->source = source;
    return self->op.output;
}

xl_tensor *xl_op_gather_inputs(xl_graph *graph, xl_input_source source, int64_t capacity) {
    return add_gather(graph, &inputs_op, source, graph->variables->compute_dtype, capacity);
}

xl_tensor *xl_op_gather_labels(xl_graph *graph, xl_input_source source, int64_t capacity) {
    source.channels = 1;
    return add_gather(graph, &labels_op, source, XL_I32, capacity);
}
