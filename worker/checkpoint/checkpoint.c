// Puts a run's device and host state into one file, and takes it out again at any rank count.
#include "worker/checkpoint/checkpoint.h"

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/activity.h"
#include "core/log.h"
#include "worker/checkpoint/divergence.h"
#include "worker/checkpoint/shelf.h"

const char *xl_checkpoint_shelf(const xl_run_folder *folder) {
    return xl_run_file(folder, "checkpoints");
}

static json_t *host_state(xl_arena *arena, const xl_host_states *states) {
    json_t *saved = xl_own_json(arena, json_object());
    for (int i = 0; i < states->count; i++)
        json_object_set_new(saved, states->items[i].name,
                            states->items[i].save(states->items[i].self));
    return saved;
}

static void prune(const xl_save *save) {
    const xl_run *run = save->context;
    xl_debug("Saved %s", save->path);
    xl_prune_shelf(save->arena, run->shelf, run->session->experiment->trainer->keep_checkpoints);
}

xl_status xl_save_checkpoint(xl_run *run, bool awaited) {
    const xl_session *session = run->session;
    xl_set_activity("saving", run->step);
    XL_TRY(xl_world_agree(xl_wait_for_saver(run->saver)));
    XL_TRY(xl_check_weights_agree(session->variables, session->device, run->step));
    xl_arena *arena = xl_arena_new();
    xl_save save = {.arena = arena,
                    .path = "the checkpoint",
                    .entries = xl_checkpoint_entries(arena, session->variables),
                    .step = run->step,
                    .sealed = true,
                    .sync_first = xl_metrics_stream(run->recorder),
                    .awaited = awaited,
                    .then = prune,
                    .context = run};
    if (run->folder) {
        save.path = xl_shelf_path(arena, run->shelf, run->step);
        save.metadata = xl_checkpoint_metadata(arena, run->step, run->folder->identity,
                                               host_state(arena, &session->host_states));
    }
    XL_TRY(xl_start_saving(run->saver, save));
    run->has_unsaved_work = false;
    return awaited ? xl_world_agree(xl_wait_for_saver(run->saver)) : XL_OK;
}

static xl_status restore_host_state(const xl_host_states *states, const json_t *saved) {
    for (int i = 0; i < states->count; i++) {
        const json_t *own = json_object_get(saved, states->items[i].name);
        if (own)
            XL_TRY(states->items[i].restore(states->items[i].self, own));
    }
    return XL_OK;
}

xl_status xl_restore_checkpoint(xl_run *run, const xl_checkpoint *checkpoint) {
    const xl_session *session = run->session;
    xl_arena *arena = session->arena;
    const char *text = checkpoint->path ? xl_json_text(arena, checkpoint->state) : "";
    XL_TRY(xl_world_broadcast_text(arena, &text));
    if (!*text)
        return XL_OK;
    xl_set_activity("resuming", XL_NO_STEP);
    run->step = checkpoint->step;
    run->has_unsaved_work = false;
    XL_TRY(xl_broadcast_bytes(&run->step, sizeof run->step));
    XL_TRY(xl_restore_entries(xl_checkpoint_entries(arena, session->variables), session->device,
                              checkpoint->tensors, checkpoint->path));
    const json_t *saved = xl_own_json(arena, json_loads(text, 0, NULL));
    return xl_world_agree(restore_host_state(&session->host_states, saved));
}

double xl_expected_save_seconds(const xl_run *run) {
    if (xl_longest_save(run->saver) > 0)
        return xl_longest_save(run->saver);
    const double slow_disk_bytes_per_second = 100e6;
    return xl_checkpoint_bytes(run->session->variables) / slow_disk_bytes_per_second;
}
