// Reserves an op's metric sums, and adds its kernel's scores up into them.
#include "worker/graph/ops/sink.h"

#include "worker/graph/column_sums.h"
#include "worker/graph/ops/rounding.h"

void *xl_add_sink(xl_graph *graph, const xl_op_type *type, int64_t sums, xl_tensor *const *inputs) {
    xl_sink_op *sink =
        xl_add_op(graph, type, (xl_tensor){.shape = XL_SHAPE(sums), .dtype = XL_F32}, inputs);
    sink->first_sum = graph->metric_sums;
    graph->metric_sums += (int)sums;
    return sink;
}

void xl_make_objective(xl_graph *graph, const xl_sink_op *sink, int sum, int count,
                       int64_t targets) {
    graph->objective_targets = targets;
    graph->objective_op = &sink->op;
    graph->objective = (xl_metric){"loss", sink->first_sum + sum, sink->first_sum + count};
}

void xl_objective_backward(xl_op *op, xl_lowering *lowering) {
    xl_add_gradient(lowering, op->inputs[0], ((xl_sink_op *)op)->gradient);
}

xl_buffer *xl_sink_sums(xl_sink_op *sink, xl_lowering *lowering) {
    xl_tensor *sums = sink->op.output;
    sums->buffer = xl_floats(lowering, lowering->sums, lowering->metrics_offset + sink->first_sum,
                             xl_elements(sums->shape));
    return sums->buffer;
}

xl_buffer *xl_score_rows(xl_sink_op *sink, xl_lowering *lowering, int64_t rows) {
    return rows == 1 ? xl_sink_sums(sink, lowering)
                     : xl_scratch(lowering, rows * xl_elements(sink->op.output->shape), XL_F32);
}

void xl_emit_score_sums(xl_sink_op *sink, xl_lowering *lowering, xl_buffer *scores, int64_t rows) {
    const xl_grid grid = xl_slab_grid(lowering, rows, xl_elements(sink->op.output->shape));
    if (grid.slabs > 1)
        scores = xl_emit_slab_sums(lowering, scores, grid);
    if (rows > 1)
        xl_defer_column_sums(lowering, scores, XL_F32, grid.slabs > 1 ? grid.slabs : rows,
                             grid.columns, xl_sink_sums(sink, lowering));
}

xl_tensor *xl_align_targets(xl_graph *graph, xl_tensor *targets, const xl_tensor *outputs) {
    return xl_op_reorder(graph, xl_op_unround(graph, targets), outputs->interleave);
}

xl_buffer *xl_constant_floats(xl_lowering *lowering, const float *values, int64_t count) {
    return values ? xl_heap_constant(lowering->heap, values, count * sizeof(float)) : NULL;
}
