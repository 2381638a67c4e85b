// `explaunch sweep CONFIG`: places the ranks, finds the sweep's folder, and searches.
#include <inttypes.h>

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/log.h"
#include "launcher/binding.h"
#include "launcher/share_config.h"
#include "launcher/sweep/sweep.h"
#include "worker/run/job_record.h"
#include "worker/task/signals.h"

// Without a launcher: as many whole groups as the GPUs or cores hold, and the trials can use.
static xl_status count_workers(const xl_sweep *sweep, int64_t *workers) {
    const xl_trainer *trainer = sweep->first->trainer;
    const int64_t ranks = sweep->settings->ranks_per_trial;
    const xl_backend *cuda = NULL;
    xl_gpus gpus = {0};
    int cores = 0;
    if (trainer->accelerator != XL_CPU_ACCELERATOR)
        XL_TRY(xl_load_cuda(sweep->arena, &cuda, &gpus));
    if (!cuda)
        XL_TRY(xl_count_cores(sweep->arena, &cores));
    const int64_t room = cuda ? gpus.count : cores / sweep->settings->threads_per_rank;
    *workers = ranks * xl_max(1, xl_min(room / ranks, sweep->trials.count));
    return XL_OK;
}

static xl_status place_ranks(xl_sweep *sweep) {
    xl_trainer *trainer = xl_duplicate(sweep->arena, sweep->first->trainer, sizeof *trainer);
    if (!xl_started_by_launcher() && trainer->devices == XL_UNSET)
        XL_TRY(count_workers(sweep, &trainer->devices));
    const int64_t ranks = xl_started_by_launcher() ? xl_world()->size : trainer->devices;
    if (ranks % sweep->settings->ranks_per_trial != 0)
        return xl_world_fail_together(xl_fail_option(
            sweep->settings, "ranks_per_trial",
            "%" PRId64 " does not divide the job's %" PRId64 " ranks: change one of them",
            sweep->settings->ranks_per_trial, ranks));
    xl_device *device = NULL;
    XL_TRY(xl_open_device(sweep->invocation, trainer, true, NULL, &device));
    if (device->backend->shares_host_memory)
        device->settings.threads = (int)sweep->settings->threads_per_rank;
    sweep->placed = device;
    return XL_OK;
}

static xl_status open_folder(xl_sweep *sweep) {
    const int count = sweep->trials.count;
    sweep->results = XL_NEW_ARRAY(sweep->arena, xl_trial_result, count);
    XL_TRY(xl_world_agree(xl_world()->rank == 0 ? xl_open_sweep_folder(sweep) : XL_OK));
    XL_TRY(xl_world_broadcast_text(sweep->arena, &sweep->folder));
    XL_TRY(xl_world_broadcast_text(sweep->arena, &sweep->hash));
    XL_TRY(xl_broadcast_bytes(sweep->results, count * sizeof *sweep->results));
    XL_TRY(xl_check_trial_files(sweep));
    return xl_world_agree(xl_world()->rank == 0 ? xl_save_sweep_record(sweep, "running") : XL_OK);
}

static void announce(const xl_sweep *sweep) {
    const int count = sweep->trials.count;
    const int64_t ranks = sweep->settings->ranks_per_trial;
    int begun = 0;
    for (int trial = 0; trial < count; trial++)
        begun += xl_trial_has_result(&sweep->results[trial]);
    xl_log("Sweep of %d trials in %s\n%" PRId64 " at a time, each on %" PRId64 " x %s", count,
           sweep->folder, xl_world()->size / ranks, ranks, sweep->placed->name);
    if (begun)
        xl_log("Earlier launches left results of %d of them", begun);
    if (sweep->has_more)
        xl_warn("sweep.trials covers only the first %d points of the grid", count);
    if (sweep->settings->trials > count)
        xl_log("That is all that the space holds");
}

static xl_status close_sweep(const xl_sweep *sweep, xl_status status) {
    if (status == XL_OK)
        status = xl_conclude_sweep(sweep);
    if (status == XL_OK) {
        XL_TRY(xl_save_sweep_record(sweep, "finished"));
        xl_remove_job_record();
        return XL_OK;
    }
    const char *cause = xl_format(sweep->arena, "%s", xl_error_message());
    if (xl_save_sweep_record(sweep, status == XL_STOPPED ? "stopped" : "failed") != XL_OK)
        xl_warn("%s", xl_error_message());
    if (status != XL_STOPPED)
        return xl_fail(status, "%s", cause);
    const xl_resume *resume = &sweep->first->resume;
    return xl_fail(status, "%s. The same command%s continues the sweep", cause,
                   resume->continues || resume->source
                       ? ""
                       : xl_format(sweep->arena, " with resume=true output_dir=%s", sweep->folder));
}

xl_status xl_command_sweep(const xl_invocation *invocation) {
    xl_sweep sweep = {.invocation = invocation, .arena = invocation->arena};
    XL_TRY(xl_plan_trials(&sweep));
    if (sweep.first->trainer->fast_dev_run)
        return xl_launch_experiment(invocation, sweep.first);
    XL_TRY(place_ranks(&sweep));
    xl_log_config(sweep.arena, sweep.first);
    XL_TRY(xl_identify_sweep(&sweep));
    XL_TRY(open_folder(&sweep));
    announce(&sweep);
    xl_save_job_record(sweep.first->name, sweep.folder, sweep.first->resume.source);
    xl_catch_interrupt();
    const xl_status status = xl_search(&sweep);
    if (status != XL_OK && !xl_world_failed_together())
        return status;
    return xl_world_agree(xl_world()->rank == 0 ? close_sweep(&sweep, status) : status);
}
