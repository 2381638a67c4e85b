// What a sweep found: sweep.json, the table on the console, and best.yaml.
#include "core/disclose.h"
#include "core/log.h"
#include "core/secrets.h"
#include "core/yaml_io.h"
#include "launcher/sweep/sweep.h"

enum { SWEEP_FORMAT = 1, TABLE_ROWS = 20 };

json_t *xl_scores_json(const xl_trial_result *result) {
    json_t *scores = json_array();
    for (int i = 0; i < result->rounds; i++)
        json_array_append_new(scores, json_real(result->scores[i]));
    return scores;
}

static const char *status_of(const xl_sweep *sweep, int trial, bool is_over) {
    static const char *const names[] = {"", "diverged", "refused", "failed", "stopped"};
    const xl_trial_result *result = &sweep->results[trial];
    if (result->state != XL_TRIAL_SOUND)
        return names[result->state];
    if (result->rounds == sweep->rounds)
        return "finished";
    return is_over ? "pruned" : "waiting";
}

// -1 if no trial has a score.
static int best_trial(const xl_sweep *sweep) {
    const int *order = xl_rank_trials(sweep->arena, sweep, sweep->rounds);
    for (int place = 0; place < sweep->trials.count; place++)
        if (sweep->results[order[place]].state == XL_TRIAL_SOUND &&
            sweep->results[order[place]].rounds > 0)
            return order[place];
    return -1;
}

xl_status xl_save_sweep_record(const xl_sweep *sweep, const char *status) {
    const bool is_over = strcmp(status, "finished") == 0;
    json_t *trials = json_array();
    for (int trial = 0; trial < sweep->trials.count; trial++)
        json_array_append_new(
            trials, json_pack("{ss so ss so}", "folder",
                              strrchr(xl_trial_folder(sweep->arena, sweep, trial), '/') + 1,
                              "values", json_loads(sweep->trials.items[trial].values, 0, NULL),
                              "status", status_of(sweep, trial, is_over), "scores",
                              xl_scores_json(&sweep->results[trial])));
    json_t *record =
        json_pack("{si ss ss ss ss so so}", "format", SWEEP_FORMAT, "hash", sweep->hash, "status",
                  status, "monitor", xl_without_secrets(sweep->arena, sweep->monitor.key), "mode",
                  sweep->monitor.sign > 0 ? "min" : "max", "best",
                  is_over ? json_integer(best_trial(sweep)) : json_null(), "trials", trials);
    return xl_save_json(xl_format(sweep->arena, "%s/sweep.json", sweep->folder),
                        xl_own_json(sweep->arena, record));
}

static void log_table(const xl_sweep *sweep) {
    xl_arena *arena = sweep->arena;
    const int *order = xl_rank_trials(arena, sweep, sweep->rounds);
#define ROW "  %5s  %14s  %-14s  %s"
    xl_log(ROW, "trial", sweep->monitor.key, "status", "values");
    for (int place = 0; place < xl_min(sweep->trials.count, TABLE_ROWS); place++) {
        const int trial = order[place];
        const xl_trial_result *result = &sweep->results[trial];
        const char *status = status_of(sweep, trial, true);
        if (strcmp(status, "pruned") == 0)
            status = xl_format(arena, "pruned at 1/%lld",
                               (long long)xl_parts_in_round(sweep, result->rounds - 1));
        xl_log(ROW, xl_format(arena, "%d", trial),
               result->rounds ? xl_format(arena, "%.6g", result->scores[result->rounds - 1]) : "-",
               status, xl_trial_values(arena, sweep, trial));
    }
    if (sweep->trials.count > TABLE_ROWS)
        xl_log("  ... and %d more in sweep.json", sweep->trials.count - TABLE_ROWS);
}

static xl_status fail_without_best(const xl_sweep *sweep) {
    for (int trial = 0; trial < sweep->trials.count; trial++)
        if (sweep->results[trial].state == XL_TRIAL_REFUSED)
            return xl_fail(XL_BAD_INPUT, "no trial gave a result. Trial %d: %s", trial,
                           sweep->results[trial].message);
    return xl_fail(XL_FAILED,
                   "every trial diverged: search lower learning rates, or normalise the inputs");
}

xl_status xl_conclude_sweep(const xl_sweep *sweep) {
    xl_arena *arena = sweep->arena;
    log_table(sweep);
    const int best = best_trial(sweep);
    if (best < 0)
        return fail_without_best(sweep);
    const xl_experiment *experiment = NULL;
    const char *path = xl_format(arena, "%s/best.yaml", sweep->folder);
    XL_TRY(xl_configure_trial(arena, sweep, best, NULL, &experiment));
    XL_TRY(xl_replace_file(path, xl_write_yaml, xl_disclose(arena, &experiment->object)));
    if (sweep->results[best].rounds < sweep->rounds)
        xl_warn("the trials of the last round diverged, so the best is one that was not trained to "
                "its end");
    xl_log("Best: trial %d, with %s\nIts run: %s\nIts config: %s", best,
           xl_trial_values(arena, sweep, best), xl_trial_folder(arena, sweep, best), path);
    return XL_OK;
}
