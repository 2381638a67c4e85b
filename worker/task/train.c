// Orders set-up so that bad input is found before a run folder exists, and no rank is left waiting.
#include "worker/task/train.h"

#include <sys/stat.h>

#include "collectives/world.h"
#include "core/clock.h"
#include "core/log.h"
#include "worker/run/identity.h"
#include "worker/run/summary.h"
#include "worker/task/fit.h"

static xl_status gather_ranks(const xl_device *device, const xl_rank_info **ranks) {
    xl_rank_info mine = {.threads = device->settings.threads};
    snprintf(mine.host, sizeof mine.host, "%s", xl_world()->host);
    snprintf(mine.device, sizeof mine.device, "%s", device->name);
    void *all = NULL;
    XL_TRY(xl_world_gather(device->arena, &mine, sizeof mine, &all));
    *ranks = all;
    return XL_OK;
}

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

static xl_status begin_run(const xl_session *session, json_t *identity, const xl_rank_info *ranks,
                           xl_run_folder *folder) {
    XL_TRY(xl_claim_run_folder(session->arena, session->experiment, identity, folder));
    if (folder->finished) {
        xl_log("This run is already finished: %s\nTo train it again, add resume=false",
               folder->path);
        return XL_OK;
    }
    if (xl_file_exists(xl_run_file(folder, "run.json")))
        xl_log("An earlier launch did not finish this run, or its weights are gone; it starts "
               "again from step 0");
    XL_TRY(xl_write_run_header(folder, session, ranks));
    xl_log_summary(session, ranks, folder->path);
    return XL_OK;
}

static xl_status end_run(const xl_session *session, const xl_run_folder *folder,
                         xl_recorder *recorder, double started) {
    XL_TRY(xl_finish_recording(recorder));
    XL_TRY(xl_write_weights(folder, session));
    XL_TRY(xl_set_run_status(folder, "finished"));
    xl_log("Finished in %.1f s. Weights: %s", xl_seconds() - started,
           xl_run_file(folder, "model.safetensors"));
    return XL_OK;
}

// `folder` is NULL on every rank but 0.
static xl_status run(const xl_session *session, const xl_run_folder *folder, double started) {
    xl_recorder *recorder = NULL;
    XL_TRY(xl_world_agree(xl_open_recorder(session, folder, started, &recorder)));
    XL_TRY(xl_fit(session, recorder));
    return xl_world_agree(folder ? end_run(session, folder, recorder, started) : XL_OK);
}

static void mark_failed(const xl_run_folder *folder) {
    const char *cause = xl_format(folder->arena, "%s", xl_error_message());
    if (xl_set_run_status(folder, "failed") != XL_OK)
        xl_set_error("%s", cause); // the first failure is the one to report
}

xl_status xl_train(const xl_experiment *experiment, xl_device *device, double started) {
    const bool leads = xl_world()->rank == 0;
    xl_session *session = XL_NEW(device->arena, xl_session);
    json_t *identity = NULL;
    const xl_rank_info *ranks = NULL;
    XL_TRY(xl_world_agree(check_weights_stay(device->arena, experiment)));
    XL_TRY(xl_world_agree(xl_compile_session(experiment, device, session)));
    XL_TRY(xl_identify_run(session, &identity));
    XL_TRY(xl_load_session(session));
    XL_TRY(gather_ranks(device, &ranks));

    xl_run_folder folder = {0};
    XL_TRY(xl_world_agree(leads ? begin_run(session, identity, ranks, &folder) : XL_OK));
    xl_bytes finished = {(const uint8_t *)&folder.finished, sizeof folder.finished};
    XL_TRY(xl_world_broadcast(device->arena, &finished));
    if (finished.data[0])
        return XL_OK;

    const xl_status status = run(session, leads ? &folder : NULL, started);
    if (status != XL_OK && leads)
        mark_failed(&folder);
    return status;
}
