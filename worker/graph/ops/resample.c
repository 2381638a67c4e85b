// Separable linear maps of pixels. The backward pass applies each axis's transposed map.
#include "worker/graph/lowering.h"
#include "worker/graph/ops/spatial.h"

typedef struct {
    xl_buffer *starts, *taps;
    int64_t outputs, inputs;
} uploaded_map;

typedef struct {
    xl_op op;
    uploaded_map forward[XL_RESAMPLED_AXES], backward[XL_RESAMPLED_AXES];
} resample_op;

// Sorts the terms by the place that they are summed into.
static uploaded_map upload(xl_heap *heap, const xl_axis_map *map, int64_t inputs, bool transposed) {
    uploaded_map table = {.outputs = transposed ? inputs : map->outputs,
                          .inputs = transposed ? map->outputs : inputs};
    const xl_axis_term *terms = map->terms.items;
    int32_t *starts = XL_NEW_ARRAY(heap->arena, int32_t, table.outputs + 1);
    xl_tap *taps = XL_NEW_ARRAY(heap->arena, xl_tap, map->terms.count + 1);
    for (int i = 0; i < map->terms.count; i++)
        starts[transposed ? terms[i].input : terms[i].output]++;
    for (int64_t place = 0; place < table.outputs; place++)
        starts[place + 1] += starts[place];
    for (int i = map->terms.count - 1; i >= 0; i--)
        taps[--starts[transposed ? terms[i].input : terms[i].output]] =
            (xl_tap){transposed ? terms[i].output : terms[i].input, terms[i].weight};
    table.starts = xl_heap_constant(heap, starts, (table.outputs + 1) * sizeof *starts);
    table.taps = xl_heap_constant(heap, taps, (map->terms.count + 1) * sizeof *taps);
    return table;
}

static void emit(xl_lowering *lowering, const uploaded_map *maps, const xl_tensor *written,
                 xl_buffer *from, xl_buffer *to) {
    const int64_t channels = written->shape.size[1];
    xl_grid grid = xl_matrix_grid(xl_elements(written->shape) / channels, channels);
    grid.heavy_rows = from->bytes > 32 * to->bytes;
    xl_resample_args *args =
        XL_EMIT(lowering, resample, written->dtype, grid, .channels = channels);
    xl_bind(lowering, &args->x, from);
    xl_bind(lowering, &args->y, to);
    for (int axis = 0; axis < XL_RESAMPLED_AXES; axis++) {
        args->axes[axis].outputs = xl_make_divisor(maps[axis].outputs);
        args->axes[axis].inputs = (int32_t)maps[axis].inputs;
        xl_bind(lowering, &args->axes[axis].starts, maps[axis].starts);
        xl_bind(lowering, &args->axes[axis].taps, maps[axis].taps);
    }
}

static void forward(xl_op *op, xl_lowering *lowering) {
    emit(lowering, ((resample_op *)op)->forward, op->output, op->inputs[0]->buffer,
         xl_output_buffer(lowering, op, NULL));
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_tensor *x = op->inputs[0];
    xl_buffer *dx = xl_gradient_buffer(lowering, x, NULL);
    emit(lowering, ((resample_op *)op)->backward, x, op->output->gradient, dx);
    xl_add_gradient(lowering, x, dx);
}

static const xl_op_type type = {"resample", sizeof(resample_op), .forward = forward,
                                .backward = backward};

static xl_axis_map identity(xl_arena *arena, int64_t size) {
    xl_axis_map map = {size};
    for (int32_t place = 0; place < size; place++)
        XL_PUSH(arena, map.terms, {place, place, 1});
    return map;
}

static xl_tensor *add_resample(xl_graph *graph, xl_tensor *x, const xl_axis_map *maps) {
    x = xl_op_reorder(graph, x, xl_channels_last(x->shape));
    resample_op *self = xl_add_op(graph, &type, *x, XL_INPUTS(x));
    xl_tensor *y = self->op.output;
    for (int axis = 0; axis < XL_RESAMPLED_AXES; axis++) {
        const int dimension = axis + x->shape.rank - XL_RESAMPLED_AXES;
        const bool real = dimension >= 2;
        const int64_t inputs = real ? x->shape.size[dimension] : 1;
        const xl_axis_map map = real && maps[dimension - 2].outputs
                                    ? maps[dimension - 2]
                                    : identity(graph->arena, inputs);
        if (real)
            y->shape.size[dimension] = map.outputs;
        self->forward[axis] = upload(graph->variables->heap, &map, inputs, false);
        if (x->needs_gradient)
            self->backward[axis] = upload(graph->variables->heap, &map, inputs, true);
    }
    y->interleave = xl_channels_last(y->shape);
    return y;
}

// One member sums all the taps of a pixel, so a wide window goes one axis at a time.
enum { MOST_TAPS_IN_ONE_PASS = 256 };

xl_tensor *xl_op_resample(xl_graph *graph, xl_tensor *x, const xl_axis_map *maps) {
    const int axes = x->shape.rank - 2;
    double taps = 1;
    for (int axis = 0; axis < axes; axis++)
        if (maps[axis].outputs)
            taps *= maps[axis].terms.count /
                    (double)xl_min(maps[axis].outputs, x->shape.size[axis + 2]);
    if (taps <= MOST_TAPS_IN_ONE_PASS)
        return add_resample(graph, x, maps);
    for (int axis = axes - 1; axis >= 0; axis--) {
        xl_axis_map alone[XL_RESAMPLED_AXES] = {0};
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a rank is never negative
        alone[axis] = maps[axis];
        x = add_resample(graph, x, alone);
    }
    return x;
}
