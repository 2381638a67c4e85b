// Runs the training step again and again, and a small program for arithmetic in between. Every rank
// gets the same bits from both, so all take the same decisions.
#include "worker/optim/optimizers/replays.h"

#include "worker/graph/state.h"
#include "worker/optim/update_pass.h"

enum { MOST_ROWS = 1024, ROW_MULTIPLE = 4096 };

struct xl_replays {
    xl_step *training;
    const xl_variables *variables;
    float sign;
    xl_step *arithmetic;
    xl_buffer *order, *measures; // mailboxes
    xl_report *report;           // NULL until this update's first evaluation
    xl_report *first_report;     // a copy
    size_t report_bytes;
};

static void emit_arithmetic(xl_replays *self) {
    xl_lowering *lowering = &self->arithmetic->lowering;
    xl_heap *heap = lowering->heap;
    const int64_t count = self->variables->parameter_floats;
    const int64_t row_length = xl_round_up(xl_divide_up(count, MOST_ROWS), ROW_MULTIPLE);
    const int64_t rows = xl_divide_up(count, row_length);
    self->order = xl_heap_reserve(heap, XL_MAILBOX_MEMORY, sizeof(xl_vector_order));
    self->measures = xl_heap_reserve(heap, XL_MAILBOX_MEMORY, rows * sizeof(xl_vector_measures));

    // A GPU reads a mailbox over the bus, so it does that once.
    xl_buffer *order = xl_heap_reserve(heap, XL_DEVICE_MEMORY, sizeof(xl_vector_order));
    xl_widen_args *copy =
        XL_EMIT(lowering, widen, XL_F32, xl_flat_grid((int64_t)(order->bytes / sizeof(float))), 0);
    xl_bind(lowering, &copy->narrow, self->order);
    xl_bind(lowering, &copy->wide, order);

    xl_vector_sum_args *args = XL_EMIT(lowering, vector_sum, XL_F32, xl_row_grid(rows, row_length),
                                       .count = count, .row_length = row_length);
    xl_bind(lowering, &args->order, order);
    xl_bind_gradient(lowering, &args->gradient, 0);
    xl_bind(lowering, &args->measures, self->measures);
}

xl_replays *xl_open_replays(xl_step *training, float sign) {
    const xl_lowering *passes = &training->lowering;
    xl_replays *self = XL_NEW(passes->heap->arena, xl_replays);
    *self = (xl_replays){training, passes->graph->variables, sign};
    self->report_bytes = training->report_ring->bytes / passes->backend->steps_in_flight;
    self->first_report = xl_alloc(passes->heap->arena, self->report_bytes);
    self->arithmetic = xl_new_side_step(training, "update");
    self->arithmetic->lowering.control = passes->control;
    self->arithmetic->lowering.totals = passes->totals;
    emit_arithmetic(self);
    return self;
}

xl_buffer *xl_reserve_vectors(const xl_replays *self, int64_t count, const char *key) {
    xl_heap *heap = self->variables->heap;
    const xl_shape shape = XL_SHAPE(count, self->variables->parameter_floats);
    xl_buffer *vectors =
        xl_heap_reserve(heap, XL_DEVICE_MEMORY, xl_elements(shape) * sizeof(float));
    if (key)
        xl_keep_state(heap, (xl_state){xl_format(heap->arena, "optimizer/%s", key), XL_F32, shape,
                                       .values = vectors});
    return vectors;
}

float *xl_vector(const xl_replays *self, const xl_buffer *vectors, int64_t index) {
    return (float *)xl_address(vectors) + index * self->variables->parameter_floats;
}

xl_status xl_sum_vectors(xl_replays *self, xl_vector_order order, xl_measures *measures) {
    xl_step *arithmetic = self->arithmetic;
    if (!arithmetic->executable) {
        XL_TRY(xl_link_step(arithmetic));
        XL_TRY(xl_capture_step(arithmetic));
    }
    *(xl_vector_order *)xl_address(self->order) = order;
    XL_TRY(arithmetic->device->backend->launch(arithmetic->executable, 0));
    XL_TRY(arithmetic->device->backend->wait(arithmetic->executable, 0));
    if (!measures)
        return XL_OK;
    const xl_vector_measures *rows = xl_address(self->measures);
    *measures = (xl_measures){0};
    for (size_t i = 0; i < self->measures->bytes / sizeof *rows; i++)
        *measures =
            (xl_measures){measures->dot + rows[i].dot, fmax(measures->largest, rows[i].largest),
                          measures->total + rows[i].total};
    return XL_OK;
}

const float *xl_current_weights(const xl_replays *self) {
    return xl_address(self->variables->values);
}

xl_status xl_move_weights(xl_replays *self, const float *from, double distance,
                          const float *direction) {
    const xl_variables *variables = self->variables;
    const bool rounds = variables->rounded != variables->values;
    const xl_vector_order order = {.x = from,
                                   .y = direction,
                                   .result = xl_address(variables->values),
                                   .rounded = rounds ? xl_address(variables->rounded) : NULL,
                                   .a = 1,
                                   .b = (float)distance};
    return xl_sum_vectors(self, order, NULL);
}

xl_status xl_evaluate_batch(xl_replays *self, const float *direction, xl_evaluation *evaluation) {
    const bool first = !self->report;
    XL_TRY(first ? xl_launch_step(self->training) : xl_replay_step(self->training));
    XL_TRY(xl_await_latest_step(self->training, &self->report));
    if (first)
        memcpy(self->first_report, self->report, self->report_bytes);
    if (self->report->non_finite)
        return XL_FAILED; // xl_end_replays leaves it to the reader of the report
    const xl_metric *objective = &self->training->lowering.graph->objective;
    const float count = self->report->sums[objective->count];
    evaluation->loss = count > 0 ? self->sign * self->report->sums[objective->sum] / count : 0;
    const xl_vector_order order = {
        .other = direction, .result = evaluation->gradient, .a = self->sign};
    return xl_sum_vectors(self, order, &evaluation->measures);
}

xl_status xl_end_replays(xl_replays *self, xl_status status) {
    xl_report *report = self->report;
    self->report = NULL;
    if (report && report->non_finite)
        return XL_OK;
    if (report && status == XL_OK)
        memcpy(report, self->first_report, self->report_bytes);
    return status;
}
