// Lowers a graph to the calls of one step.
#include "collectives/world.h"
#include "worker/graph/column_sums.h"
#include "worker/graph/exact_sums.h"
#include "worker/graph/ops/linear.h"
#include "worker/graph/p_norm.h"

// How a step's passes and ranks are added up.
typedef struct {
    xl_bucket_cutter cutter;
    const xl_exact_sums *exact; // NULL for floating point
    xl_buffer *wire;            // the gradient as bf16, if it travels so
} summing;

static int64_t reported_sums(const xl_graph *graph) {
    return graph->metric_sums + XL_REQUESTS;
}

static void reserve_buffers(xl_step *step) {
    xl_lowering *lowering = &step->lowering;
    xl_heap *heap = lowering->heap;
    const xl_graph *graph = lowering->graph;
    const size_t slots = lowering->backend->steps_in_flight;
    const size_t header_bytes = sizeof(xl_ticket) + step->shape.passes * sizeof(xl_pass);
    const size_t sample_bytes = step->shape.passes * step->shape.capacity * sizeof(int64_t);
    const size_t scalar_bytes = (size_t)graph->optimizer_groups * XL_OPTIMIZER_SCALAR_BYTES;
    step->ticket =
        xl_heap_reserve(heap, XL_DEVICE_MEMORY, header_bytes + sample_bytes + scalar_bytes);
    step->ticket_ring = xl_heap_reserve(heap, XL_MAILBOX_MEMORY, slots * step->ticket->bytes);
    step->report_ring =
        xl_heap_reserve(heap, XL_MAILBOX_MEMORY, slots * XL_REPORT_BYTES(reported_sums(graph)));
    lowering->samples = xl_slice(heap, step->ticket, header_bytes, sample_bytes);
    lowering->optimizer_scalars =
        xl_slice(heap, step->ticket, header_bytes + sample_bytes, scalar_bytes);
    lowering->control = xl_heap_reserve(heap, XL_DEVICE_MEMORY, sizeof(xl_control));

    lowering->statistics_offset = graph->training ? graph->variables->parameter_floats : 0;
    lowering->metrics_offset = lowering->statistics_offset + graph->statistics;
    const size_t sum_bytes = (lowering->metrics_offset + reported_sums(graph)) * sizeof(float);
    lowering->sums = xl_heap_reserve(heap, XL_DEVICE_MEMORY, sum_bytes);
    lowering->totals = step->shape.passes > 1 && !step->device->settings.any_ranks
                           ? xl_heap_reserve(heap, XL_DEVICE_MEMORY, sum_bytes)
                           : lowering->sums;
}

static summing plan_summing(xl_step *step) {
    xl_lowering *lowering = &step->lowering;
    if (step->device->settings.any_ranks) // only the gradient goes in buckets
        return (summing){{lowering->statistics_offset},
                         xl_reserve_exact_sums(lowering, step->shape)};
    summing sums = {{lowering->metrics_offset + reported_sums(lowering->graph)}};
    if (step->device->settings.bf16_wire && lowering->graph->training && xl_world()->size > 1)
        sums.wire = xl_heap_reserve(lowering->heap, XL_DEVICE_MEMORY,
                                    lowering->statistics_offset * sizeof(uint16_t));
    return sums;
}

static void emit_fetch(xl_step *step) {
    xl_lowering *lowering = &step->lowering;
    const int64_t words = (int64_t)(step->ticket->bytes / sizeof(float));
    xl_fetch_ticket_args *args =
        XL_EMIT(lowering, fetch_ticket, XL_F32, xl_flat_grid(words), .words = words);
    xl_bind(lowering, &args->ring, step->ticket_ring);
    xl_bind(lowering, &args->ticket, step->ticket);
    xl_bind(lowering, &args->requests,
            xl_floats(lowering, lowering->sums,
                      lowering->metrics_offset + lowering->graph->metric_sums, XL_REQUESTS));
    xl_bind(lowering, &args->control, lowering->control);
}

static xl_buffer *emit_float_bucket(xl_lowering *lowering, xl_bucket bucket) {
    const int64_t count = bucket.end - bucket.begin;
    xl_buffer *total = xl_floats(lowering, lowering->totals, bucket.begin, count);
    if (lowering->totals != lowering->sums) {
        xl_accumulate_args *args = XL_EMIT(lowering, accumulate, XL_F32, xl_flat_grid(count), 0);
        xl_bind(lowering, &args->addend, xl_floats(lowering, lowering->sums, bucket.begin, count));
        xl_bind(lowering, &args->total, total);
    }
    return total;
}

// The gradient's part of the bucket goes as bf16, and whatever follows it as it is.
static void emit_narrow_sum(xl_lowering *lowering, xl_buffer *wire, xl_bucket bucket) {
    const int64_t count = xl_min(bucket.end, lowering->statistics_offset) - bucket.begin;
    const int64_t rest = bucket.end - bucket.begin - count;
    if (count > 0) {
        xl_buffer *part = xl_slice(lowering->heap, wire, bucket.begin * sizeof(uint16_t),
                                   count * sizeof(uint16_t));
        xl_narrow_args *args = XL_EMIT(lowering, narrow, XL_BF16, xl_flat_grid(count), 0);
        xl_bind(lowering, &args->wide, xl_floats(lowering, lowering->totals, bucket.begin, count));
        xl_bind(lowering, &args->narrow, part);
        xl_emit_start_sum(lowering, part, XL_BF16);
    }
    if (rest > 0)
        xl_emit_start_sum(lowering, xl_floats(lowering, lowering->totals, bucket.end - rest, rest),
                          XL_F32);
}

static void emit_finish(xl_lowering *lowering, const summing *sums) {
    xl_emit_finish_sums(lowering);
    if (!sums->wire)
        return;
    xl_widen_args *args =
        XL_EMIT(lowering, widen, XL_BF16, xl_flat_grid(lowering->statistics_offset), 0);
    xl_bind(lowering, &args->narrow, sums->wire);
    xl_bind(lowering, &args->wide, lowering->totals);
}

// Adds a finished bucket to the earlier passes', and in the last pass sends it on its way.
static void emit_bucket(xl_lowering *lowering, summing *sums, int64_t complete) {
    xl_bucket bucket;
    const bool due = xl_next_bucket(&sums->cutter, complete, &bucket);
    lowering->scope = "gradient bucket";
    if (due || complete == sums->cutter.total)
        xl_emit_deferred_sums(lowering);
    if (!due)
        return;
    xl_buffer *total = sums->exact ? xl_emit_exact_bucket(sums->exact, lowering, bucket)
                                   : emit_float_bucket(lowering, bucket);
    lowering->time = XL_LAST_PASS;
    if (sums->wire)
        emit_narrow_sum(lowering, sums->wire, bucket);
    else
        xl_emit_start_sum(lowering, total, sums->exact ? XL_I64 : XL_F32);
    lowering->time = XL_EVERY_PASS;
}

// The offset of the first parameter that some op has yet to give its gradient; -1 if there is none.
static int64_t first_incomplete(const xl_graph *graph) {
    for (int i = graph->variable_tensors.count - 1; i >= 0; i--) {
        const xl_tensor *tensor = graph->variable_tensors.items[i];
        if (tensor->needs_gradient && tensor->uses > 0)
            return tensor->variable->offset;
    }
    return -1;
}

static void emit_forward(xl_lowering *lowering, xl_op *op) {
    lowering->scope = op->scope;
    op->type->forward(op, lowering);
}

// Runs a block's forward pass again, so that nothing of the first had to be kept until now.
static void recompute_block_ending_at(xl_lowering *lowering, int last) {
    xl_op *const *ops = lowering->graph->ops.items;
    const int block = ops[last]->block;
    if (!block || (last + 1 < lowering->graph->ops.count && ops[last + 1]->block == block))
        return;
    int first = last;
    bool wanted = ops[last]->output->needs_gradient;
    for (; first > 0 && ops[first - 1]->block == block; first--)
        wanted |= ops[first - 1]->output->needs_gradient;
    // The block's output is not wanted again, so its last ops may not have to run.
    while (last >= first && ops[last]->needs == XL_NEEDS_NOTHING)
        last--;
    last -= last >= first && ops[last]->needs == XL_NEEDS_INPUTS;
    for (int i = first; i <= last && wanted; i++)
        emit_forward(lowering, ops[i]);
}

// Reverse-mode differentiation. The last bucket is left for the caller, to carry the other sums.
static void emit_backward(xl_lowering *lowering, summing *sums) {
    const xl_graph *graph = lowering->graph;
    for (int i = graph->ops.count - 1; i >= 0; i--) {
        xl_op *op = graph->ops.items[i];
        recompute_block_ending_at(lowering, i);
        lowering->scope = op->scope;
        if (op->output->needs_gradient && (op->output->gradient || op == graph->objective_op))
            op->type->backward(op, lowering);
        for (int input = 0; input < XL_MAX_OP_INPUTS; input++)
            if (op->inputs[input])
                op->inputs[input]->uses--;
        const int64_t complete = first_incomplete(graph);
        if (complete >= 0)
            emit_bucket(lowering, sums, complete);
    }
}

static xl_buffer *emit_gradient_squares(xl_lowering *lowering) {
    const int64_t count = lowering->statistics_offset;
    const int64_t row_length = xl_round_up(xl_divide_up(count, 2048), 4096);
    const int64_t rows = xl_divide_up(count, row_length);
    xl_buffer *squares = xl_scratch(lowering, rows, XL_F32);
    xl_sum_squares_args *args =
        XL_EMIT(lowering, sum_squares, XL_F32, xl_row_grid(rows, row_length), .count = count,
                .row_length = row_length);
    xl_bind(lowering, &args->values, lowering->totals);
    xl_bind(lowering, &args->sums, squares);
    return squares;
}

static void emit_report(xl_step *step) {
    xl_lowering *lowering = &step->lowering;
    const xl_graph *graph = lowering->graph;
    xl_buffer *squares = graph->training ? emit_gradient_squares(lowering) : NULL;
    xl_buffer *p_norm = xl_emit_p_norm(lowering);
    const int64_t square_count = squares ? (int64_t)(squares->bytes / sizeof(float)) : 0;
    const xl_grid grid = xl_row_grid(1, xl_max(square_count, reported_sums(graph)));
    xl_report_args *args =
        XL_EMIT(lowering, report, XL_F32, grid, .square_count = square_count,
                .sum_count = reported_sums(graph), .loss_index = graph->objective.sum,
                .count_index = graph->objective.count, .max_norm = (float)graph->max_gradient_norm,
                .slots = lowering->backend->steps_in_flight);
    xl_bind(lowering, &args->squares, squares);
    xl_bind(lowering, &args->p_norm, p_norm);
    xl_bind(lowering, &args->sums,
            xl_floats(lowering, lowering->totals, lowering->metrics_offset, reported_sums(graph)));
    xl_bind(lowering, &args->control, lowering->control);
    xl_bind(lowering, &args->ring, step->report_ring);
}

xl_step *xl_compile_step(xl_graph *graph, xl_step_shape shape, xl_device *device) {
    xl_step *step = XL_NEW(graph->arena, xl_step);
    *step = (xl_step){.device = device, .shape = shape, .program.passes = shape.passes};
    xl_lowering *lowering = &step->lowering;
    *lowering = (xl_lowering){.graph = graph,
                              .heap = graph->variables->heap,
                              .backend = device->backend,
                              .program = &step->program,
                              .time = XL_FIRST_PASS,
                              .scope = "ticket"};
    xl_drop_unused_ops(graph);
    xl_fuse(graph);
    const xl_fp8_scales *fp8 = device->settings.fp8 && graph->training
                                   ? xl_choose_fp8_layers(graph, shape.capacity)
                                   : NULL;
    reserve_buffers(step);
    emit_fetch(step);
    if (fp8)
        xl_emit_fp8_scales(fp8, lowering);

    lowering->time = XL_EVERY_PASS;
    for (int i = 0; i < graph->ops.count; i++)
        emit_forward(lowering, graph->ops.items[i]);
    summing sums = plan_summing(step);
    if (graph->training)
        emit_backward(lowering, &sums);
    emit_bucket(lowering, &sums, sums.cutter.total);
    if (sums.exact)
        xl_emit_exact_totals(sums.exact, lowering);

    lowering->time = XL_LAST_PASS;
    lowering->scope = "update";
    if (!sums.exact)
        emit_finish(lowering, &sums);
    emit_report(step);
    if (fp8)
        xl_emit_fp8_levels(fp8, lowering);
    for (int i = 0; i < graph->ops.count && graph->training; i++)
        if (graph->ops.items[i]->type->commit)
            graph->ops.items[i]->type->commit(graph->ops.items[i], lowering);
    return step;
}
