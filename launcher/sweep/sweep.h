// A sweep as every rank knows it: its trials, and how far each has come.
#pragma once

#include "launcher/commands.h"
#include "worker/task/monitor.h"

enum { XL_MAX_ROUNDS = 14 }; // halving XL_MAX_TRIALS

typedef enum {
    XL_TRIAL_SOUND,
    XL_TRIAL_DIVERGED,
    XL_TRIAL_REFUSED, // its values do not go together, or do not fit the device
    XL_TRIAL_FAILED,  // for a cause that may pass, such as a full disk
    XL_TRIAL_STOPPED
} xl_trial_state;

// Plain bytes, which ranks exchange. Zeroed, the trial has not begun.
typedef struct {
    int rounds; // that it has completed
    xl_trial_state state;
    double scores[XL_MAX_ROUNDS]; // the monitored metric after each
    char message[512];            // unless it is sound
} xl_trial_result;

static inline bool xl_trial_has_result(const xl_trial_result *result) {
    return result->rounds || result->state != XL_TRIAL_SOUND;
}

typedef struct {
    xl_bytes config;    // for xl_unpack_config
    const char *values; // of the open hyperparameters, as JSON
} xl_trial;

typedef struct {
    const xl_invocation *invocation;
    xl_arena *arena;
    XL_LIST(xl_trial) trials;
    uint64_t fingerprint; // of all trials' settings; on rank 0
    bool has_more;        // the grid goes on past sweep.trials; on rank 0

    const xl_experiment *first; // trial 0
    const xl_sweep_settings *settings;
    const xl_device *placed; // what each trial's own device is like
    xl_monitor monitor;
    int rounds; // 1, but for halving

    const char *folder, *hash;
    xl_trial_result *results; // one for each trial
} xl_sweep;

// trials.c

// Collective. Composes and checks every trial's config on rank 0, and shares them.
xl_status xl_plan_trials(xl_sweep *sweep);
// The trial as an experiment with no `sweep`, which trains in `folder` unless that is NULL.
xl_status xl_configure_trial(xl_arena *arena, const xl_sweep *sweep, int trial, const char *folder,
                             const xl_experiment **experiment);
// "optimizer.lr=0.1 seed=2"
const char *xl_trial_values(xl_arena *arena, const xl_sweep *sweep, int trial);

// identity.c

// Collective. Sets the hash, and checks `monitor` before anything is trained.
xl_status xl_identify_sweep(xl_sweep *sweep);
// Collective. Refuses results from files that have changed since, and that the first trial lacks.
xl_status xl_check_trial_files(xl_sweep *sweep);

// folder.c

const char *xl_trial_folder(xl_arena *arena, const xl_sweep *sweep, int trial);
// Rank 0. Chooses and locks the sweep's folder, and reads the results of earlier launches.
xl_status xl_open_sweep_folder(xl_sweep *sweep);
xl_status xl_save_trial_result(xl_arena *arena, const xl_sweep *sweep, int trial,
                               const xl_trial_result *result);

// search.c

// Collective. Trains what is left of each round. Gives XL_STOPPED if a trial is cut short.
xl_status xl_search(xl_sweep *sweep);
// Trials stop at the end of the first of this many equal parts of their length.
int64_t xl_parts_in_round(const xl_sweep *sweep, int round);
// All trials, best first, as they stood after `rounds` rounds.
int *xl_rank_trials(xl_arena *arena, const xl_sweep *sweep, int rounds);

// results.c

// A new reference.
json_t *xl_scores_json(const xl_trial_result *result);
// Rank 0. sweep.json; `status` is "running", "stopped", "failed" or "finished".
xl_status xl_save_sweep_record(const xl_sweep *sweep, const char *status);
// Rank 0. Prints the table and writes best.yaml.
xl_status xl_conclude_sweep(const xl_sweep *sweep);
