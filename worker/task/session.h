// An experiment made ready to run on this rank's device.
#pragma once

#include "worker/data/batch.h"
#include "worker/task/experiment.h"
#include "worker/task/weights.h"

typedef struct {
    const char *name; // "train" or "val"
    xl_batch batch;
    xl_batching batching;
    xl_graph *graph;
    xl_step *step; // NULL if the experiment has no such phase
} xl_phase;

typedef struct {
    xl_arena *arena;
    const xl_experiment *experiment;
    xl_device *device;
    xl_variables *variables;
    xl_weights_plan weights;
    xl_phase train, val;
    xl_run_length length;
} xl_session;

// Reads the data, checks shapes and compiles the steps. Takes no device memory; not collective.
xl_status xl_compile_session(const xl_experiment *experiment, xl_device *device,
                             xl_session *session);
// Collective. Takes the memory, sets the initial weights and connects the ranks.
xl_status xl_load_session(xl_session *session);
