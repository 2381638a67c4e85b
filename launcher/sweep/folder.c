// The sweep's folder holds a run folder for each trial, and each of those its result in trial.json.
#include "launcher/sweep/sweep.h"
#include "worker/run/run_folder.h"

const char *xl_trial_folder(xl_arena *arena, const xl_sweep *sweep, int trial) {
    return xl_format(arena, "%s/trial-%03d", sweep->folder, trial);
}

static const char *result_path(xl_arena *arena, const xl_sweep *sweep, int trial) {
    return xl_format(arena, "%s/trial.json", xl_trial_folder(arena, sweep, trial));
}

xl_status xl_save_trial_result(xl_arena *arena, const xl_sweep *sweep, int trial,
                               const xl_trial_result *result) {
    json_t *record = json_pack("{ss so sb}", "sweep", sweep->hash, "scores", xl_scores_json(result),
                               "diverged", result->state == XL_TRIAL_DIVERGED);
    return xl_save_json(result_path(arena, sweep, trial), xl_own_json(arena, record));
}

static xl_status read_result(const xl_sweep *sweep, int trial) {
    const char *path = result_path(sweep->arena, sweep, trial);
    if (!xl_file_exists(path))
        return XL_OK;
    json_t *record = xl_own_json(sweep->arena, json_load_file(path, 0, NULL));
    const char *hash = "";
    json_t *scores = NULL;
    int diverged = 0;
    bool sound = json_unpack(record, "{ss so sb}", "sweep", &hash, "scores", &scores, "diverged",
                             &diverged) == 0 &&
                 strcmp(hash, sweep->hash) == 0 && json_array_size(scores) <= (size_t)sweep->rounds;
    xl_trial_result *result = &sweep->results[trial];
    result->state = diverged ? XL_TRIAL_DIVERGED : XL_TRIAL_SOUND;
    for (; sound && result->rounds < (int)json_array_size(scores); result->rounds++) {
        const json_t *score = json_array_get(scores, result->rounds);
        sound = json_is_number(score);
        result->scores[result->rounds] = json_number_value(score);
    }
    return sound
               ? XL_OK
               : xl_fail(XL_BAD_INPUT,
                         "%s is damaged, or of another sweep: restore it, or remove its folder to "
                         "train that trial again",
                         path);
}

static bool holds(const xl_sweep *sweep, const char *name) {
    return xl_file_exists(xl_format(sweep->arena, "%s/%s", sweep->folder, name));
}

static xl_status check_owner(const xl_sweep *sweep) {
    if (!holds(sweep, "sweep.json") && !holds(sweep, "run.json") && !holds(sweep, "best.yaml"))
        return XL_OK;
    const char *path = xl_format(sweep->arena, "%s/sweep.json", sweep->folder);
    const json_t *record = xl_own_json(sweep->arena, json_load_file(path, 0, NULL));
    const char *hash = json_string_value(json_object_get(record, "hash"));
    if (hash && strcmp(hash, sweep->hash) == 0)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT, "%s holds %s: choose another output_dir, or set resume=false",
                   sweep->folder,
                   hash ? "a sweep of other settings or data" : "something other than a sweep");
}

static xl_status claim(xl_sweep *sweep) {
    const xl_resume *resume = &sweep->first->resume;
    xl_run_folder folder = {.arena = sweep->arena, .path = sweep->folder};
    XL_TRY(xl_make_folders(folder.path));
    if (!resume->continues && !resume->source &&
        (holds(sweep, "sweep.json") || holds(sweep, "run.json")))
        XL_TRY(xl_create_sibling_folder(&folder));
    sweep->folder = folder.path;
    XL_TRY(xl_lock_folder(&folder));
    return check_owner(sweep);
}

xl_status xl_open_sweep_folder(xl_sweep *sweep) {
    const xl_experiment *first = sweep->first;
    sweep->folder = first->output_dir
                        ? first->output_dir
                        : xl_format(sweep->arena, "%s/sweep-%s",
                                    xl_folder_of_runs(sweep->arena, first), sweep->hash);
    XL_TRY(xl_blame(claim(sweep), first, "output_dir"));
    for (int trial = 0; trial < sweep->trials.count; trial++)
        XL_TRY(read_result(sweep, trial));
    return XL_OK;
}
