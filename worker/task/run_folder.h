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

// Never gives a folder that holds another experiment, or that another job is using.
xl_status xl_claim_run_folder(xl_arena *arena, const xl_experiment *experiment, json_t *identity,
                              xl_run_folder *folder);
const char *xl_run_file(const xl_run_folder *folder, const char *name);
// "running", "finished" or "failed".
xl_status xl_set_run_status(const xl_run_folder *folder, const char *status);
