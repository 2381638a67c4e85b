// A run counts as finished only when all of this is durable.
#include "worker/task/finish.h"

#include <unistd.h>

#include "collectives/bulk.h"
#include "collectives/world.h"
#include "core/activity.h"
#include "core/clock.h"
#include "core/log.h"
#include "worker/callbacks/events.h"
#include "worker/run/input_record.h"
#include "worker/run/summary.h"
#include "worker/task/evaluation.h"
#include "worker/task/fit.h"

xl_save xl_model_save(const xl_run *run) {
    xl_arena *arena = xl_arena_new();
    const xl_texts classes = run->session->train.batch.samples.classes;
    const json_t *fitted = run->session->train.batch.samples.fitted;
    // Both go along, so that the file can be used away from its run.
    const char *names = xl_json_text(arena, xl_own_json(arena, xl_classes_json(classes)));
    return (xl_save){.arena = arena,
                     .entries = xl_model_entries(arena, run->session->variables),
                     .step = run->step,
                     .metadata = xl_own_json(
                         arena, json_pack("{ss* ss*}", "classes", classes.count ? names : NULL,
                                          "fitted", fitted ? xl_json_text(arena, fitted) : NULL))};
}

xl_status xl_write_model(xl_run *run, const char *name) {
    xl_save save = xl_model_save(run);
    save.path = xl_run_file(run->folder, name);
    save.awaited = true;
    XL_TRY(xl_start_saving(run->saver, save));
    return xl_wait_for_saver(run->saver);
}

// The weights that `explaunch eval` takes by default.
static xl_status load_kept_weights(xl_run *run) {
    xl_arena *arena = run->session->arena;
    const char *path = run->folder ? xl_run_file(run->folder, XL_BEST_WEIGHTS) : NULL;
    bool has_best = path && xl_file_exists(path);
    XL_TRY(xl_broadcast_bytes(&has_best, sizeof has_best));
    if (!has_best)
        return xl_swap_evaluated_weights(run);
    xl_named_arrays best = {0};
    XL_TRY(xl_world_agree(path ? xl_map_safetensors(arena, path, &best) : XL_OK));
    xl_log("The test split is scored with %s", path);
    return xl_restore_entries(xl_model_entries(arena, run->session->variables),
                              run->session->device, best, path);
}

static xl_status score_test_split(xl_run *run) {
    xl_set_activity("testing", run->step);
    json_t *figures = xl_own_json(run->session->arena, json_object());
    XL_TRY(load_kept_weights(run));
    XL_TRY(xl_run_evaluation(&run->session->test, run, figures));
    if (json_object_size(figures) == 0)
        return xl_stop_run(run);
    return xl_world_agree(xl_record_evaluation(run->recorder, figures));
}

static xl_status mark_finished(const xl_run *run) {
    if (!xl_sync_file(fileno(xl_metrics_stream(run->recorder))))
        return xl_fail_errno(XL_FAILED, "cannot write the metrics in %s", run->folder->path);
    XL_TRY(xl_set_run_status(run->folder, "finished"));
    if (run->step < run->session->length.steps)
        xl_log("A callback ended the run at step %lld of %lld", (long long)run->step,
               (long long)run->session->length.steps);
    xl_log_results(run->session, xl_latest_figures(run->recorder));
    xl_log("Finished in %.1f s. Weights: %s", xl_seconds() - run->started,
           xl_run_file(run->folder, "model.safetensors"));
    return XL_OK;
}

xl_status xl_finish_run(xl_run *run) {
    xl_set_activity("saving", run->step);
    XL_TRY(xl_world_agree(run->folder ? xl_write_model(run, "model.safetensors") : XL_OK));
    XL_TRY(xl_announce_end(run));
    if (run->session->test.step)
        XL_TRY(score_test_split(run));
    return xl_world_agree(run->folder ? mark_finished(run) : XL_OK);
}
