// Emits the kernels of device/kernels/exact_sums.h, and the collectives between them.
#include "worker/graph/exact_sums.h"

#include "collectives/world.h"

struct xl_exact_sums {
    xl_step_shape shape;
    int64_t sample_targets;
    xl_buffer *gradient; // in fixed point; `faults` is its end, and travels with the last bucket
    xl_buffer *faults;
    xl_buffer *places;
    int64_t width;    // statistics, metric sums and requests
    xl_buffer *slots; // [ranks, passes, width]
};

static xl_buffer *list_places(const xl_variables *variables) {
    XL_LIST(xl_gradient_place) places = {0};
    for (int i = variables->all.count - 1; i >= 0; i--)
        if (xl_is_trained(variables->all.items[i]))
            XL_PUSH(variables->heap->arena, places, {variables->all.items[i]->offset, i});
    return xl_heap_constant(variables->heap, places.items, places.count * sizeof *places.items);
}

xl_exact_sums *xl_reserve_exact_sums(xl_lowering *lowering, xl_step_shape shape) {
    const xl_graph *graph = lowering->graph;
    xl_heap *heap = lowering->heap;
    xl_exact_sums *self = XL_NEW(heap->arena, xl_exact_sums);
    self->shape = shape;
    self->width = (int64_t)(lowering->sums->bytes / sizeof(float)) - lowering->statistics_offset;
    self->slots = xl_heap_reserve(heap, XL_DEVICE_MEMORY,
                                  sizeof(double) * xl_world()->size * shape.passes * self->width);
    if (!graph->training)
        return self;
    const size_t gradient_bytes = lowering->statistics_offset * sizeof(int64_t);
    const size_t fault_bytes = graph->variables->all.count * sizeof(int64_t);
    self->sample_targets = xl_divide_up(graph->objective_targets, shape.capacity);
    self->gradient = xl_heap_reserve(heap, XL_DEVICE_MEMORY, gradient_bytes + fault_bytes);
    self->faults = xl_slice(heap, self->gradient, gradient_bytes, fault_bytes);
    self->places = list_places(graph->variables);
    return self;
}

xl_buffer *xl_emit_exact_bucket(const xl_exact_sums *self, xl_lowering *lowering,
                                xl_bucket bucket) {
    xl_add_fixed_point_args *args =
        XL_EMIT(lowering, add_fixed_point, XL_F32, xl_flat_grid(bucket.end - bucket.begin),
                .first = bucket.begin,
                .place_count = (int64_t)(self->places->bytes / sizeof(xl_gradient_place)),
                .sample_targets = self->sample_targets, .capacity = self->shape.capacity);
    xl_bind(lowering, &args->gradient, lowering->sums);
    xl_bind(lowering, &args->total, self->gradient);
    xl_bind(lowering, &args->faults, self->faults);
    xl_bind(lowering, &args->places, self->places);
    const size_t begin = bucket.begin * sizeof(int64_t);
    const size_t end = bucket.end == lowering->statistics_offset ? self->gradient->bytes
                                                                 : bucket.end * sizeof(int64_t);
    return xl_slice(lowering->heap, self->gradient, begin, end - begin);
}

static void emit_slot_totals(const xl_exact_sums *self, xl_lowering *lowering) {
    const xl_world_info *world = xl_world();
    const size_t own_bytes = self->slots->bytes / world->size;
    const xl_grid grid = xl_flat_grid(self->width);
    xl_buffer *sums = xl_floats(lowering, lowering->sums, lowering->statistics_offset, self->width);
    xl_fill_slot_args *fill = XL_EMIT(lowering, fill_slot, XL_F32, grid, .width = self->width);
    xl_bind(lowering, &fill->sums, sums);
    xl_bind(lowering, &fill->slots,
            xl_slice(lowering->heap, self->slots, world->rank * own_bytes, own_bytes));

    lowering->time = XL_LAST_PASS;
    xl_emit_start_gather(lowering, self->slots, XL_F64);
    xl_emit_finish_sums(lowering);
    xl_add_slots_args *add =
        XL_EMIT(lowering, add_slots, XL_F32, grid,
                .slot_count = (int64_t)world->size * self->shape.passes, .width = self->width);
    xl_bind(lowering, &add->slots, self->slots);
    xl_bind(lowering, &add->sums, sums);
}

void xl_emit_exact_totals(const xl_exact_sums *self, xl_lowering *lowering) {
    emit_slot_totals(self, lowering);
    if (!self->gradient)
        return;
    xl_from_fixed_point_args *convert =
        XL_EMIT(lowering, from_fixed_point, XL_F32, xl_flat_grid(lowering->statistics_offset),
                .sample_targets = self->sample_targets);
    xl_bind(lowering, &convert->total, self->gradient);
    xl_bind(lowering, &convert->gradient, lowering->sums);
    xl_judge_fixed_point_args *judge =
        XL_EMIT(lowering, judge_fixed_point, XL_F32,
                xl_row_grid(1, lowering->graph->variables->all.count), 0);
    xl_bind(lowering, &judge->faults, self->faults);
    xl_bind(lowering, &judge->control, lowering->control);
}
