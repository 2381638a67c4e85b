// Nothing in a run's folder changes until its checkpoint is known to fit.
#include "worker/task/start.h"

#include <sys/stat.h>
#include <unistd.h>

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/log.h"
#include "worker/callbacks/events.h"
#include "worker/checkpoint/checkpoint.h"
#include "worker/checkpoint/shelf.h"
#include "worker/run/branch.h"
#include "worker/run/identity.h"
#include "worker/run/job_record.h"
#include "worker/run/summary.h"
#include "worker/task/fit.h"

typedef struct {
    bool has_folder; // from an earlier launch
    bool finished;
    bool restores;
    bool branches; // in this launch
} start_plan;

static xl_status gather_ranks(const xl_device *device, const xl_rank_info **ranks) {
    xl_rank_info mine = {.threads = device->settings.threads};
    snprintf(mine.host, sizeof mine.host, "%s", xl_world()->host);
    snprintf(mine.device, sizeof mine.device, "%s", device->name);
    void *all = NULL;
    XL_TRY(xl_world_gather(device->arena, &mine, sizeof mine, &all));
    *ranks = all;
    return XL_OK;
}

static xl_status check_own_checkpoint(const xl_run *run, const xl_checkpoint *checkpoint) {
    const char *changes =
        xl_changes_besides_limits(run->session->arena, checkpoint->identity, run->folder->identity);
    if (*changes || checkpoint->step > run->session->length.steps)
        return xl_fail(XL_BAD_INPUT, "%s is of another experiment: move it out of this folder%s",
                       checkpoint->path, changes);
    return XL_OK;
}

// Leaves `checkpoint` as it is, the source of a branch or none, if the folder has none of its own.
static xl_status choose_checkpoint(const xl_run *run, xl_checkpoint *checkpoint, start_plan *plan) {
    const xl_run_folder *folder = run->folder;
    xl_checkpoint own;
    XL_TRY(xl_open_newest_checkpoint(folder->arena, run->shelf, true, &own));
    if (own.path) {
        *checkpoint = own;
        return check_own_checkpoint(run, &own);
    }
    plan->branches = checkpoint->path != NULL;
    if (plan->branches)
        return XL_OK;
    if (xl_is_branch(folder->identity) ||
        (folder->extended && xl_file_exists(xl_run_file(folder, "model.safetensors"))))
        return xl_fail(XL_BAD_INPUT,
                       "%s has no checkpoint to go on from: restore one, or choose another "
                       "output_dir and start from `weights`",
                       folder->path);
    if (xl_file_exists(xl_run_file(folder, "run.json")))
        xl_log("An earlier launch left no checkpoint of this run; it starts again from step 0");
    return XL_OK;
}

static xl_status look_ahead(const xl_session *session, json_t *identity,
                            const xl_checkpoint *source, start_plan *plan) {
    xl_run_folder stored;
    XL_TRY(xl_preview_run_folder(session, identity, &stored));
    plan->has_folder = session->experiment->resume.continues &&
                       xl_read_run_status(&stored) == XL_OK &&
                       !*xl_changes_besides_limits(session->arena, stored.identity, identity);
    plan->restores = source->path != NULL;
    return XL_OK;
}

static xl_status claim(xl_run *run, json_t *identity, xl_checkpoint *checkpoint, start_plan *plan) {
    xl_arena *arena = run->session->arena;
    xl_run_folder *folder = XL_NEW(arena, xl_run_folder);
    const char *source = checkpoint->path ? xl_folder_of_checkpoint(arena, checkpoint) : NULL;
    XL_TRY(xl_claim_run_folder(run->session, identity, source, folder));
    run->folder = folder;
    run->shelf = xl_checkpoint_shelf(folder);
    plan->finished = folder->finished;
    if (folder->finished)
        xl_log("This run is already finished: %s\nTo train it again, add resume=false",
               folder->path);
    else
        XL_TRY(choose_checkpoint(run, checkpoint, plan));
    plan->restores = checkpoint->path != NULL;
    return XL_OK;
}

static xl_status load(xl_session *session, const start_plan *plan) {
    session->is_restored = plan->restores;
    return xl_load_session(session);
}

// Loading may refuse the run, which must then have no folder. One that has a folder is claimed
// first, since it may need no initial weights, or no memory at all.
static xl_status claim_and_load(xl_run *run, json_t *identity, xl_checkpoint *checkpoint,
                                start_plan *plan) {
    const bool leads = xl_world()->rank == 0;
    XL_TRY(xl_world_agree(leads ? look_ahead(run->session, identity, checkpoint, plan) : XL_OK));
    XL_TRY(xl_broadcast_bytes(plan, sizeof *plan));
    if (!plan->has_folder)
        XL_TRY(load(run->session, plan));
    XL_TRY(xl_world_agree(leads ? claim(run, identity, checkpoint, plan) : XL_OK));
    XL_TRY(xl_broadcast_bytes(plan, sizeof *plan));
    return plan->has_folder && !plan->finished ? load(run->session, plan) : XL_OK;
}

// ModelCheckpoint makes the link anew. Without one, an earlier launch's would pass for the best.
static void drop_best_link(const xl_run_folder *folder) {
    const char *link = xl_run_file(folder, XL_BEST_WEIGHTS);
    struct stat entry;
    if (lstat(link, &entry) == 0 && S_ISLNK(entry.st_mode))
        unlink(link);
}

static xl_status open_files(xl_run *run, const xl_checkpoint *checkpoint, bool branches,
                            const xl_rank_info *ranks) {
    const xl_run_folder *folder = run->folder;
    const char *earlier =
        branches ? xl_folder_of_checkpoint(folder->arena, checkpoint) : folder->path;
    XL_TRY(xl_write_run_header(folder, run->session, ranks));
    run->is_open = true;
    XL_TRY(xl_prepare_shelf(folder->arena, run->shelf));
    drop_best_link(folder);
    xl_log_summary(run->session, ranks, folder->path);
    if (checkpoint->path)
        xl_log("%s at step %lld from %s", branches ? "Branching" : "Continuing",
               (long long)run->step, checkpoint->path);
    if (run->ended_early && folder->extended)
        xl_warn("a callback has ended this run, so the higher limit trains nothing: to go on in a "
                "new folder, add resume=%s",
                folder->path);
    return xl_start_recording(run->recorder, xl_format(folder->arena, "%s/metrics.jsonl", earlier));
}

xl_status xl_start_run(xl_run *run, json_t *identity, const xl_checkpoint *source, bool *finished) {
    const bool leads = xl_world()->rank == 0;
    const xl_rank_info *ranks = NULL;
    xl_checkpoint checkpoint = *source;
    start_plan plan = {0};
    XL_TRY(gather_ranks(run->session->device, &ranks));
    XL_TRY(claim_and_load(run, identity, &checkpoint, &plan));
    *finished = plan.finished;
    if (plan.finished)
        return XL_OK;
    run->recorder = xl_open_recorder(run);
    xl_keep_loop_state(run);
    XL_TRY(xl_restore_checkpoint(run, &checkpoint));
    run->ended_early &= !plan.branches;
    run->first_step = run->step;
    XL_TRY(xl_world_agree(leads ? open_files(run, &checkpoint, plan.branches, ranks) : XL_OK));
    run->saver = xl_open_saver(run->session->device); // last, so that it ends before what it uses
    run->requests = xl_open_requests();
    XL_TRY(xl_announce_start(run));
    // From here on a branch does without its source, so a requeued job needs only the folder.
    XL_TRY(plan.branches ? xl_save_checkpoint(run, true) : XL_OK);
    if (leads)
        xl_save_job_record(run->session->experiment->name, run->folder->path, NULL);
    return XL_OK;
}
