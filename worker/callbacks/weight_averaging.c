// WeightAveraging: an equal (SWA) or exponential (EMA) average of the weights, which validation
// uses.
#include "worker/device/kernels/weight_average.h"
#include "worker/task/finish.h"
#include "worker/task/json_values.h"

typedef struct {
    xl_object object;
    double decay;
    int64_t update_every_n_steps, update_starting_at_step, update_starting_at_epoch;
    bool use_buffers;

    int64_t first_step;
    bool restored;
    xl_buffer *average; // laid out as the variables are
    xl_buffer *first_step_on_device;
    xl_step *update, *swap;
} weight_averaging;

#define COMMON_OPTIONS                                                                            \
    XL_INTEGER(weight_averaging, update_every_n_steps,                                            \
               "Steps between the weights that are averaged", .range = XL_POSITIVE,               \
               .fallback = "1"),                                                                  \
        XL_INTEGER(weight_averaging, update_starting_at_step,                                     \
                   "Until this many updates are done, the average is the weights themselves",     \
                   .range = "[0, 4294967295]", .fallback = "0"),                                  \
        XL_INTEGER(weight_averaging, update_starting_at_epoch,                                    \
                   "The same in epochs; the later of the two counts", .range = "[0, 2147483647]", \
                   .fallback = "0"),                                                              \
        XL_FLAG(weight_averaging, use_buffers, "Averages batch norm's statistics too",            \
                .fallback = "true")

static const xl_option options[] = {
    XL_NUMBER(weight_averaging, decay,
              "Of an exponential average; without it every step has the same share",
              .range = "[0, 1)"),
    COMMON_OPTIONS,
    {0},
};

static const xl_option exponential_options[] = {
    XL_NUMBER(weight_averaging, decay, "The share that the average keeps at each update",
              .range = "[0, 1)", .fallback = "0.999"),
    COMMON_OPTIONS,
    {0},
};

// A run of floats in the variables' block.
static void emit_run(weight_averaging *self, const xl_variables *variables, int64_t first,
                     int64_t count, xl_dtype dtype) {
    xl_lowering *lowering = &self->update->lowering;
    xl_buffer *weights = xl_floats(lowering, variables->values, first, count);
    xl_buffer *average = xl_floats(lowering, self->average, first, count);
    xl_average_weights_args *update =
        XL_EMIT(lowering, average_weights, XL_F32, xl_flat_grid(count),
                .period = self->update_every_n_steps,
                .rate = isnan(self->decay) ? 0 : (float)(1 - self->decay));
    xl_bind(lowering, &update->weights, weights);
    xl_bind(lowering, &update->average, average);
    xl_bind(lowering, &update->first_step, self->first_step_on_device);

    lowering = &self->swap->lowering;
    xl_swap_weights_args *swap = XL_EMIT(lowering, swap_weights, dtype, xl_flat_grid(count), 0);
    xl_bind(lowering, &swap->weights, weights);
    xl_bind(lowering, &swap->average, average);
    xl_bind(lowering, &swap->rounded, dtype == XL_F32 ? NULL : variables->rounded);
}

static xl_status attach(void *callback, xl_session *session) {
    weight_averaging *self = callback;
    const xl_variables *variables = session->variables;
    xl_heap *heap = variables->heap;
    for (int i = 0; i < heap->state.count; i++)
        if (xl_has_prefix(heap->state.items[i]->name, "average/"))
            return xl_fail_option(self, NULL,
                                  "a run keeps one average of its weights: remove one of the two");
    self->average = xl_heap_reserve(heap, XL_DEVICE_MEMORY, variables->values->bytes);
    self->first_step_on_device = xl_heap_reserve(heap, XL_DEVICE_MEMORY, sizeof self->first_step);
    self->update = xl_add_side_step(session, "weight averaging");
    self->swap = xl_add_side_step(session, "weight swap");
    emit_run(self, variables, 0, variables->parameter_floats, variables->compute_dtype);
    for (int i = 0; i < variables->all.count; i++) {
        const xl_variable *variable = variables->all.items[i];
        const bool is_statistic =
            variable->is_buffer && !variable->frozen && variable->dtype == XL_F32;
        if (!xl_is_trained(variable) && !(is_statistic && self->use_buffers))
            continue;
        const int64_t count = xl_elements(variable->shape);
        xl_state state = xl_state_like(
            heap->arena, "average", variable,
            xl_floats(&self->update->lowering, self->average, variable->offset, count));
        state.stand_in = xl_format(heap->arena, "model/%s", variable->name);
        xl_keep_state(heap, state);
        if (is_statistic)
            emit_run(self, variables, variable->offset, count, XL_F32);
    }
    return XL_OK;
}

static json_t *save(const void *callback) {
    return json_pack("{sI}", "first_step",
                     (json_int_t)((const weight_averaging *)callback)->first_step);
}

static xl_status restore(void *callback, const json_t *saved) {
    weight_averaging *self = callback;
    self->first_step = xl_count_in_json(json_object_get(saved, "first_step"));
    self->restored = true;
    return XL_OK;
}

static xl_status start(void *callback, xl_event *event) {
    weight_averaging *self = callback;
    const xl_session *session = event->run->session;
    xl_device *device = session->device;
    const int64_t given = xl_max(
        self->update_starting_at_step,
        xl_elements(XL_SHAPE(self->update_starting_at_epoch, session->length.steps_per_epoch)));
    // A branch may move the start, unless its source had begun to average.
    if (!self->restored || self->first_step >= event->step || given >= event->step) {
        self->first_step = xl_round_up(xl_max(given, event->step), self->update_every_n_steps);
        XL_TRY(device->backend->copy(device, xl_address(self->average),
                                     xl_address(session->variables->values), self->average->bytes));
    }
    return device->backend->copy(device, xl_address(self->first_step_on_device), &self->first_step,
                                 sizeof self->first_step);
}

static xl_status follow_update(void *callback, xl_event *event) {
    const weight_averaging *self = callback;
    const int64_t since_first = event->step - 1 - self->first_step;
    return since_first < 0 || since_first % self->update_every_n_steps == 0
               ? xl_launch_side_step(self->update)
               : XL_OK;
}

static xl_status swap(void *callback, xl_event *event) {
    return xl_launch_side_step(((const weight_averaging *)callback)->swap);
}

static xl_status end(void *callback, xl_event *event) {
    XL_TRY(swap(callback, event));
    XL_TRY(event->folder ? xl_write_model(event->run, XL_AVERAGED_WEIGHTS) : XL_OK);
    return swap(callback, event);
}

#define BEHAVIOUR                                                                               \
    .changes_result = true, .attach = attach, .save = save, .restore = restore, .start = start, \
    .launched = follow_update, .swap = swap, .end = end

const xl_callback_type xl_weight_averaging = {
    .component =
        {&xl_callback_kind, "WeightAveraging",
         .help =
             "Keeps an average of the weights (SWA, or EMA with `decay`), and validates with it",
         .size = sizeof(weight_averaging), .options = options},
    BEHAVIOUR,
};

const xl_callback_type xl_ema_weight_averaging = {
    .component = {&xl_callback_kind, "EMAWeightAveraging",
                  .help = "WeightAveraging with a decay of 0.999", .size = sizeof(weight_averaging),
                  .options = exponential_options},
    BEHAVIOUR,
};
