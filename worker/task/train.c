// Orders set-up so that bad input is found before a run folder exists, and no rank is left waiting.
#include "worker/task/train.h"

#include <sys/stat.h>

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/activity.h"
#include "core/log.h"
#include "worker/data/csv/sharing.h"
#include "worker/loggers/loggers.h"
#include "worker/run/branch.h"
#include "worker/run/identity.h"
#include "worker/task/finish.h"
#include "worker/task/fit.h"
#include "worker/task/start.h"

// The run would move that link, so the same command would then train on top of its own result.
static xl_status check_weights_stay(xl_arena *arena, const xl_experiment *experiment) {
    const xl_weights *weights = experiment->weights;
    struct stat given;
    struct stat own;
    if (experiment->output_dir || !weights || !weights->link || lstat(weights->link, &given) != 0 ||
        lstat(xl_format(arena, "%s/latest", xl_folder_of_runs(arena, experiment)), &own) != 0 ||
        given.st_dev != own.st_dev || given.st_ino != own.st_ino)
        return XL_OK;
    return xl_fail_option(weights, NULL,
                          "this run would move the link %s to itself: give the path that it stands "
                          "for now, %s",
                          weights->link, weights->path);
}

static xl_status train(xl_run *run, json_t *identity, const xl_checkpoint *source) {
    bool finished = false;
    XL_TRY(xl_start_run(run, identity, source, &finished));
    if (finished && run->folder)
        xl_catch_up_loggers(run);
    if (finished)
        return XL_OK;
    XL_TRY(xl_fit(run));
    if (xl_run_is_complete(run))
        return xl_finish_run(run);
    XL_TRY(xl_world_agree(xl_wait_for_saver(run->saver)));
    return xl_world_agree(run->folder ? xl_set_run_status(run->folder, "stopped") : XL_OK);
}

// Records how the launch ended, and keeps that as the message to report.
static void close_run(const xl_run *run, xl_status status) {
    const xl_run_folder *folder = run->folder;
    const char *cause = xl_format(folder->arena, "%s", xl_error_message());
    // A branch's source may move on or be pruned, and its command then means another run.
    const xl_resume resume = run->session->experiment->resume;
    const char *how =
        resume.continues && !resume.source
            ? "the same command"
            : xl_format(folder->arena, "`explaunch %s`", xl_run_file(folder, "config.yaml"));
    if (xl_set_run_status(folder, status == XL_STOPPED ? "stopped" : "failed") != XL_OK)
        xl_warn("%s", xl_error_message());
    if (status == XL_STOPPED)
        xl_set_error("%s. The checkpoint is safe, and %s continues the run", cause, how);
    else
        xl_set_error("%s", cause);
}

static void end_loggers(const xl_run *run, xl_status status) {
    if (status == XL_OK)
        xl_end_loggers(xl_run_is_complete(run) ? XL_RUN_FINISHED : XL_RUN_STOPPED, false);
    else if (status == XL_STOPPED)
        xl_end_loggers(XL_RUN_STOPPED, true);
    else // after a failure of this rank alone, the others are stuck until it ends the job
        xl_end_loggers(XL_RUN_FAILED, xl_world()->size > 1 && !xl_world_failed_together());
}

xl_status xl_train_part(const xl_experiment *experiment, xl_device *device, double started,
                        int64_t parts) {
    xl_set_activity("start-up", XL_NO_STEP);
    xl_run *run = XL_NEW(device->arena, xl_run);
    *run = (xl_run){.session = XL_NEW(device->arena, xl_session),
                    .started = started,
                    .pause_at = INT64_MAX,
                    .validated_step = XL_NO_STEP,
                    .has_unsaved_work = true};
    json_t *identity = NULL;
    xl_checkpoint source;
    XL_TRY(xl_world_agree(check_weights_stay(device->arena, experiment)));
    XL_TRY(
        xl_world_agree(xl_check_training_batch(experiment->datamodule->train, xl_world()->size)));
    XL_TRY(xl_world_agree(xl_world()->rank == 0 ? xl_check_loggers(experiment) : XL_OK));
    XL_TRY(xl_share_scans(device->arena, &experiment->datamodule->object));
    XL_TRY(xl_share_tables(device->arena, experiment->datamodule));
    XL_TRY(xl_world_agree(xl_compile_session(experiment, device, run->session)));
    XL_TRY(xl_world_agree(xl_compile_test(run->session)));
    XL_TRY(xl_identify_run(run->session, &identity));
    XL_TRY(xl_find_branch(run->session, identity, &source));
    XL_TRY(xl_broadcast_bytes(&source.step, sizeof source.step));
    if (parts > 1)
        run->pause_at = source.step + xl_divide_up(run->session->length.steps - source.step, parts);
    const xl_status status = train(run, identity, &source);
    if (status != XL_OK && run->is_open)
        close_run(run, status);
    if (run->is_open)
        end_loggers(run, status);
    return status;
}

xl_status xl_train(const xl_experiment *experiment, xl_device *device, double started) {
    return xl_train_part(experiment, device, started, 1);
}
