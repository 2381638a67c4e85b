// Chooses and locks the folder that a run writes to. Only rank 0 has one.
#pragma once

#include "worker/task/experiment.h"

// The layout of a run folder, stored in its run.json.
enum { XL_RUN_FORMAT = 1 };

typedef struct {
    xl_arena *arena;
    const char *path;
    json_t *identity;
    bool finished; // by an earlier launch; nothing may be written
} xl_run_folder;

// runs/NAME, which holds the experiment's runs unless it has an output_dir.
const char *xl_folder_of_runs(xl_arena *arena, const xl_experiment *experiment);
// The newest finished run of that identity, or else whichever run is in its usual folder, or else
// the one that `latest` links to. Empty if there is none.
const char *xl_nearest_run(xl_arena *arena, const xl_experiment *experiment, json_t *identity);
// Sets `identity` and `finished` from the folder's run.json. No run is finished without its
// weights.
xl_status xl_read_run_status(xl_run_folder *folder);

// Never gives a folder that holds another experiment, or that another job is using.
xl_status xl_claim_run_folder(xl_arena *arena, const xl_experiment *experiment, json_t *identity,
                              xl_run_folder *folder);
const char *xl_run_file(const xl_run_folder *folder, const char *name);
// "running", "finished" or "failed".
xl_status xl_set_run_status(const xl_run_folder *folder, const char *status);
