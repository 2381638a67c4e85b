// Chooses and locks the folder that a run writes to. Only rank 0 has one.
#pragma once

#include "worker/task/session.h"

// The layout of a run folder, stored in its run.json.
enum { XL_RUN_FORMAT = 1 };

#define XL_BEST_WEIGHTS "best.safetensors"
#define XL_AVERAGED_WEIGHTS "ema.safetensors"

typedef struct {
    xl_arena *arena;
    const char *path;
    json_t *identity;
    int64_t steps;      // that the limits come to; 0 if run.json does not say
    const char *status; // as read
    bool finished;      // by an earlier launch; nothing may be written
    bool extended;      // it holds this experiment with a lower limit
} xl_run_folder;

// runs/NAME, which holds the experiment's runs unless it has an output_dir.
const char *xl_folder_of_runs(xl_arena *arena, const xl_experiment *experiment);
// The newest finished run of that identity, or else whichever run is in its usual folder, or else
// the one that `latest` links to. Empty if there is none.
const char *xl_nearest_run(xl_arena *arena, const xl_experiment *experiment, json_t *identity);
// Fills the rest from the folder's run.json. No run is finished without its weights.
xl_status xl_read_run_status(xl_run_folder *folder);
// The same for a path that the user gave, which may be a sweep's folder, or no run folder.
xl_status xl_read_named_run(xl_run_folder *folder);
// If the path is a sweep's folder, changes it to that of the best trial.
xl_status xl_enter_best_trial(xl_run_folder *folder);

// Never gives a folder that holds another experiment, or that another job is using. `source` is the
// folder that the run branches from, or NULL.
xl_status xl_claim_run_folder(const xl_session *session, json_t *identity, const char *source,
                              xl_run_folder *folder);
// The folder that the run would most likely get, with the same refusals. Changes nothing.
xl_status xl_preview_run_folder(const xl_session *session, json_t *identity, xl_run_folder *folder);
// Two steps of a claim, which need only the folder's arena and path.
xl_status xl_create_sibling_folder(xl_run_folder *folder);
xl_status xl_lock_folder(const xl_run_folder *folder);
const char *xl_run_file(const xl_run_folder *folder, const char *name);
// "running", "stopped", "finished" or "failed".
xl_status xl_set_run_status(const xl_run_folder *folder, const char *status);
