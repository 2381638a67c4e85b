// Sets the run up as training would. After a failure it replaces the setting at fault and tries
// again.
#include "worker/check/check.h"

#include <omp.h>
#include <stdlib.h>

#include "collectives/world.h"
#include "core/log.h"
#include "core/quota.h"
#include "worker/check/needs.h"
#include "worker/check/planner.h"
#include "worker/check/stand_ins.h"
#include "worker/data/stream/stream.h"
#include "worker/loggers/loggers.h"
#include "worker/run/branch.h"
#include "worker/run/identity.h"
#include "worker/run/summary.h"

typedef struct {
    xl_check_settings settings;
    xl_world_info world; // the real one
    xl_stand_ins stand_ins;
    int threads; // that OpenMP would start
    xl_status postponed;
} checker;

static xl_status note(checker *self, xl_status status) {
    return xl_postpone(status, &self->postponed);
}

static bool plans_for_gpu(xl_arena *arena, const xl_trainer *trainer, xl_gpus *gpus) {
    const xl_backend *backend = NULL;
    if (trainer->accelerator != XL_ANY_ACCELERATOR)
        return trainer->accelerator == XL_CUDA_ACCELERATOR;
    return xl_load_cuda(arena, &backend, gpus) != XL_OK ||
           backend; // a login node's may be unusable
}

static xl_status open_device(const checker *self, xl_arena *arena, const xl_trainer *trainer,
                             xl_device **device) {
    xl_gpus gpus = {0};
    const bool gpu = plans_for_gpu(arena, trainer, &gpus);
    const int own = (int)(trainer->devices == XL_UNSET ? xl_max(gpus.count, 1) : trainer->devices);
    const int started = xl_started_by_launcher() ? self->world.size : own;
    const int ranks = self->settings.ranks ? self->settings.ranks : started;
    xl_world_rehearse(ranks);
    const int local = xl_started_by_launcher() ? self->world.local_size : own;
    xl_device_settings settings = xl_settings_of_trainer(trainer);
    settings.threads = getenv("OMP_NUM_THREADS")
                           ? self->threads
                           : (int)fmax(fmin(self->threads, xl_processor_quota()) / ranks, 1);
    // With --ranks, nothing says how many of them share a host.
    settings.sharers = gpu || self->settings.ranks || self->settings.memory ? 1 : local;
    const double here = gpu ? INFINITY : xl_available_memory();
    return xl_open_planner(arena, gpu, self->settings.memory ? self->settings.memory : here,
                           &settings, device);
}

// For when no model says what the samples must be like.
static xl_status check_data_alone(checker *self, xl_arena *arena, const xl_datamodule *data) {
    const xl_loader *loaders[] = {data->train, data->val, data->test};
    const xl_samples *training = NULL;
    for (int i = 0; i < XL_COUNT_OF(loaders); i++) {
        xl_samples *samples =
            xl_duplicate(arena, &(xl_samples){.training = training}, sizeof *samples);
        const xl_status status = loaders[i] ? xl_open_samples(loaders[i], arena, samples) : XL_OK;
        XL_TRY(note(self, status));
        if (i == 0 && status == XL_OK)
            training = samples;
    }
    return XL_OK;
}

// Leaves the folder's path NULL if the experiment is not the user's own, or has no identity.
static xl_status find_folder(const checker *self, const xl_session *session,
                             xl_run_folder *folder) {
    json_t *identity = NULL;
    xl_checkpoint source;
    if (self->postponed != XL_OK)
        return XL_OK;
    XL_TRY(xl_identify_run(session, &identity));
    XL_TRY(xl_find_branch(session, identity, &source));
    XL_TRY(xl_preview_run_folder(session, identity, folder));
    if (folder->finished)
        xl_log("This run is already finished: %s", folder->path);
    return XL_OK;
}

static xl_status check_session(checker *self, xl_session *session) {
    const xl_experiment *experiment = session->experiment;
    const xl_batching *batching = &session->train.batching;
    xl_run_folder folder = {0};
    xl_log_layers(session);
    xl_log_weights(&session->weights);
    xl_log_groups(session->updater);
    xl_log("%s samples in batches of %s, for %s steps. Ranks: %d",
           xl_count_text(batching->samples).text, xl_count_text(batching->batch_size).text,
           xl_count_text(session->length.steps).text, xl_world()->size);
    XL_TRY(note(self, find_folder(self, session, &folder)));
    XL_TRY(note(self, xl_compile_test(session)));
    const xl_phase *phases[] = {&session->train, &session->val, &session->test};
    for (int i = 0; i < XL_COUNT_OF(phases); i++)
        if (phases[i]->step)
            XL_TRY(note(self, xl_verify_batches(&phases[i]->batch, &phases[i]->batching)));
    const bool knows_sizes = !(self->stand_ins.lost & XL_LOST_SIZES);
    if (knows_sizes)
        XL_TRY(note(self, xl_check_memory_needs(session, self->settings.memory > 0)));
    if (folder.finished)
        return XL_OK;
    return note(self, xl_check_disk_needs(session->arena, experiment, folder.path,
                                          knows_sizes ? session : NULL));
}

// A failure is of one setting, and worth another try without that.
static xl_status attempt(checker *self, xl_arena *arena) {
    const xl_experiment *experiment = NULL;
    XL_TRY(xl_configure_experiment(arena, self->stand_ins.config, &experiment));
    if (self->stand_ins.dependants.count) {
        xl_drop_dependants(&self->stand_ins);
        XL_TRY(xl_configure_experiment(arena, self->stand_ins.config, &experiment));
    }
    if (self->stand_ins.lost & XL_LOST_MODEL) {
        if (!(self->stand_ins.lost & XL_LOST_DATA))
            XL_TRY(check_data_alone(self, arena, experiment->datamodule));
        return note(self, xl_check_disk_needs(arena, experiment, NULL, NULL));
    }
    XL_TRY(note(self, xl_check_loggers(experiment)));
    xl_device *device = NULL;
    XL_TRY(open_device(self, arena, experiment->trainer, &device));
    XL_TRY(note(self, xl_check_training_batch(experiment->datamodule->train, xl_world()->size)));
    xl_session *session = XL_NEW(arena, xl_session);
    const xl_status status = xl_compile_session(experiment, device, session);
    if (status == XL_OK)
        return check_session(self, session);
    // No stand-in helps with these, and the other splits are still worth opening.
    if (!*xl_blamed_path() || xl_has_prefix(xl_blamed_path(), "datamodule.train")) {
        XL_TRY(note(self, status));
        XL_TRY(check_data_alone(self, arena, experiment->datamodule));
        return note(self, xl_check_disk_needs(arena, experiment, NULL, NULL));
    }
    return status;
}

static xl_status check(checker *self, const xl_problems *problems) {
    for (bool changed = true; changed;) {
        xl_arena *arena = xl_arena_new();
        const xl_status status = attempt(self, arena);
        const xl_status noted = note(self, status);
        xl_arena_free(arena);
        if (status == XL_OK || noted != XL_OK)
            return noted;
        XL_TRY(xl_replace_faults(&self->stand_ins, problems, &changed));
    }
    return XL_OK;
}

xl_status xl_check_config(xl_node *config, xl_check_settings settings, xl_problems *problems) {
    checker self = {settings, *xl_world(), {problems->arena, config}, omp_get_max_threads()};
    xl_collect_problems(problems);
    xl_world_rehearse(1);
    const xl_status status = check(&self, problems);
    xl_world_rehearse(0);
    xl_collect_problems(NULL);
    return status;
}
