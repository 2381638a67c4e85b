// Takes an experiment from its config to steps that can be launched.
#include "worker/task/session.h"

#include "collectives/world.h"
#include "worker/callbacks/events.h"
#include "worker/data/named_inputs.h"
#include "worker/optim/shards.h"
#include "worker/task/any_ranks.h"
#include "worker/task/task.h"
#include "worker/weights/freeze.h"

static bool mixes_scales(const xl_array *pixels, const xl_array *floats) {
    if (pixels->dtype != XL_U8 || floats->dtype != XL_F32 || !floats->data)
        return false;
    const int64_t count = xl_elements(floats->shape);
    int outside = 0;
    for (int64_t i = 0; i < count; i++)
        outside |= fabsf(((const float *)floats->data)[i] - 0.5F) > 0.5F;
    return outside;
}

static xl_status check_like_training(const xl_session *session, const xl_loader *loader,
                                     const xl_phase *phase) {
    xl_pipeline own;
    xl_pipeline trained;
    XL_TRY(xl_batch_pipeline(&phase->batch, session->arena, &own));
    XL_TRY(xl_batch_pipeline(&session->train.batch, session->arena, &trained));
    if (!xl_same_shape(own.sample, trained.sample))
        return xl_fail_option(loader, "dataset",
                              "has samples of shape %s, but the training data's are %s: make them "
                              "the same%s",
                              xl_shape_text(own.sample).text, xl_shape_text(trained.sample).text,
                              own.sample.rank == 3 ? ", for images with a CenterCrop" : "");
    const xl_array *inputs = &phase->batch.samples.inputs;
    const xl_array *learned = &session->train.batch.samples.inputs;
    if (mixes_scales(inputs, learned) || mixes_scales(learned, inputs))
        return xl_fail_option(
            loader, "dataset",
            "one of this and the training data is uint8, which stands for 0 to 1, and the other "
            "has floats outside that range: save both with one type");
    return XL_OK;
}

static xl_status build_phase(xl_session *session, const xl_loader *loader, xl_phase *phase) {
    const xl_experiment *experiment = session->experiment;
    const bool training = phase == &session->train;
    phase->name = strrchr(loader->object.path, '.') + 1;
    phase->batch.dataset = loader->dataset;
    if (session->train.graph)
        phase->batch.samples.training = &session->train.batch.samples;
    XL_TRY(xl_open_samples(loader, session->arena, &phase->batch.samples));
    phase->batching =
        (xl_batching){.micro_batch_size = xl_max(experiment->trainer->micro_batch_size, 0),
                      .seed = experiment->seed,
                      .rank = xl_world()->rank,
                      .ranks = xl_world()->size};
    XL_TRY(xl_plan_batches(loader, &phase->batch.samples, &phase->batching));
    phase->batch.capacity = xl_batching_shape(&phase->batching).capacity;
    XL_TRY(xl_plan_input_streams(loader, &phase->batching, session->device, &phase->batch));
    if (session->train.graph)
        XL_TRY(check_like_training(session, loader, phase));
    phase->graph = xl_graph_new(session->variables, training);
    phase->graph->recomputes = training && experiment->trainer->recompute;
    if (training && experiment->clip_grad)
        ((const xl_clipper_type *)experiment->clip_grad->component)
            ->apply(experiment->clip_grad, phase->graph);
    phase->graph->batch_spans_ranks = xl_world()->size > 1 && !phase->batching.micro_batch_size;
    XL_TRY(xl_build_task(experiment->task, phase->graph, &phase->batch, experiment->model));
    return xl_check_any_ranks(experiment->trainer, loader, phase->graph);
}

xl_session xl_open_session(const xl_experiment *experiment, xl_device *device) {
    const xl_dtype dtype = experiment->trainer->precision >= XL_PRECISION_BF16 ? XL_BF16 : XL_F32;
    return (xl_session){.arena = device->arena,
                        .experiment = experiment,
                        .device = device,
                        .variables = xl_variables_new(xl_heap_new(device->arena), dtype)};
}

xl_status xl_settle_variables(xl_session *session, const xl_weights *weights) {
    XL_TRY(xl_check_init(session->experiment->init, session->variables));
    xl_lay_out_variables(session->variables);
    return weights ? xl_plan_weights(weights, session->experiment->model, session->variables,
                                     &session->weights)
                   : XL_OK;
}

static xl_step *plan_step(xl_session *session, xl_step *step) {
    xl_plan_step(step);
    XL_PUSH(session->arena, session->steps, step);
    return step;
}

xl_step *xl_add_step(xl_session *session, xl_graph *graph, xl_step_shape shape) {
    return plan_step(session, xl_compile_step(graph, shape, session->device));
}

xl_step *xl_add_side_step(xl_session *session, const char *scope) {
    xl_step *step = xl_new_side_step(session->train.step, scope);
    XL_PUSH(session->arena, session->steps, step);
    return step;
}

static void compile_phase(xl_session *session, xl_phase *phase) {
    phase->step = xl_add_step(session, phase->graph, xl_batching_shape(&phase->batching));
}

// `loader` may be NULL.
static xl_status add_evaluation(xl_session *session, const xl_loader *loader, xl_phase *phase) {
    if (!loader)
        return XL_OK;
    XL_TRY(build_phase(session, loader, phase));
    compile_phase(session, phase);
    return XL_OK;
}

static xl_run_length run_length(const xl_trainer *trainer, int64_t steps_per_epoch) {
    xl_run_length length = {INT64_MAX, steps_per_epoch};
    if (trainer->max_epochs != XL_UNSET)
        length.steps = xl_elements(XL_SHAPE(trainer->max_epochs, steps_per_epoch));
    if (trainer->max_steps != XL_UNSET)
        length.steps = xl_min(length.steps, trainer->max_steps);
    return length;
}

static xl_status open_schedule(xl_session *session) {
    const xl_trainer *trainer = session->experiment->trainer;
    const int64_t epoch = xl_batches_per_epoch(&session->train.batching);
    session->length = run_length(trainer, epoch);
    session->validation_period =
        trainer->val_every_n_steps == XL_UNSET ? epoch : trainer->val_every_n_steps;
    XL_TRY(xl_open_schedule(session->arena, session->experiment->lr_scheduler, session->length,
                            xl_updater_groups(session->updater), &session->host_states,
                            &session->schedule));
    return xl_schedule_watch(session->schedule, session->val.graph, session->validation_period);
}

xl_status xl_compile_session(const xl_experiment *experiment, xl_device *device,
                             xl_session *session) {
    *session = xl_open_session(experiment, device);
    session->variables->frozen_globs = experiment->freeze.items;
    session->variables->frozen_glob_count = experiment->freeze.count;
    XL_TRY(build_phase(session, experiment->datamodule->train, &session->train));
    if (xl_count_parameters(session->variables) == 0)
        return xl_fail_option(experiment->model, NULL,
                              "has no parameters to train: add a layer such as Linear");
    XL_TRY(xl_check_freeze(experiment, session->variables));
    XL_TRY(xl_settle_variables(session, experiment->weights));
    xl_phase *train = &session->train;
    XL_TRY(xl_plan_updater(experiment->optimizer, experiment->lr_scheduler, train->graph,
                           &session->updater));
    train->step = xl_compile_step(train->graph, xl_batching_shape(&train->batching), device);
    if (experiment->trainer->shard_optimizer && xl_world()->size > 1)
        xl_open_sharded_updater(session->updater, train->step, &session->host_states);
    else
        xl_open_updater(session->updater, train->step, NULL, &session->host_states);
    XL_TRY(add_evaluation(session, experiment->datamodule->val, &session->val));
    XL_TRY(open_schedule(session));
    XL_TRY(xl_attach_callbacks(session));
    plan_step(session, train->step);
    return XL_OK;
}

xl_status xl_compile_test(xl_session *session) {
    return add_evaluation(session, session->experiment->datamodule->test, &session->test);
}

xl_status xl_compile_evaluation(const xl_experiment *experiment, const xl_weights *weights,
                                const xl_loader *loader, const xl_samples *training,
                                xl_device *device, xl_session *session) {
    *session = xl_open_session(experiment, device);
    session->val.batch.samples.training = training;
    XL_TRY(build_phase(session, loader, &session->val));
    XL_TRY(xl_settle_variables(session, weights));
    compile_phase(session, &session->val);
    return XL_OK;
}

xl_status xl_check_memory_fits(const xl_session *session, double needed, double available) {
    const xl_device *device = session->device;
    const double activations = (double)session->variables->heap->scratch->bytes;
    if (needed <= available)
        return XL_OK;
    return xl_fail_option(
        session->experiment->model, NULL,
        "each rank needs %s of memory on its %s (%s of it for activations), but "
        "has %s: %s",
        xl_bytes_text(needed).text, device->name, xl_bytes_text(activations).text,
        xl_bytes_text(available).text,
        needed - activations < available
            ? "set a smaller trainer.micro_batch_size, or use precision bf16"
            : "use a smaller model or dataset, trainer.shard_optimizer on several "
              "ranks, or a device with more memory");
}

static xl_status check_memory(const xl_session *session) {
    xl_device *device = session->device;
    double available = 0;
    XL_TRY(device->backend->available_memory(device, &available));
    return xl_check_memory_fits(session, xl_heap_bytes(session->variables->heap, device->backend),
                                available / device->settings.sharers);
}

static xl_status place_on_device(xl_session *session) {
    XL_TRY(xl_heap_allocate(session->variables->heap, session->device));
    if (!session->is_restored) {
        XL_TRY(xl_initialise_variables(session->experiment->init, session->variables,
                                       session->device, session->experiment->seed));
        XL_TRY(xl_load_weights(&session->weights, session->device));
    }
    for (int i = 0; i < session->steps.count; i++)
        XL_TRY(xl_link_step(session->steps.items[i]));
    return XL_OK;
}

static xl_status capture_steps(const xl_session *session) {
    for (int i = 0; i < session->steps.count; i++)
        XL_TRY(xl_capture_step(session->steps.items[i]));
    return XL_OK;
}

xl_status xl_load_session(xl_session *session) {
    if (xl_world()->size > 1)
        XL_TRY(session->device->backend->connect(session->device));
    // Ranks that share memory all measure it before any of them takes some.
    XL_TRY(xl_world_agree(check_memory(session)));
    XL_TRY(xl_world_agree(place_on_device(session)));
    return capture_steps(session);
}

xl_status xl_load_session_alone(xl_session *session) {
    XL_TRY(check_memory(session));
    XL_TRY(place_on_device(session));
    return capture_steps(session);
}
