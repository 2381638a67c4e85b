// An experiment made ready to run on this rank's device.
#pragma once

#include "worker/data/batch.h"
#include "worker/optim/updater.h"
#include "worker/task/experiment.h"
#include "worker/weights/weights.h"

typedef struct {
    const char *name; // "train", "val" or "test"
    xl_batch batch;
    xl_batching batching;
    xl_graph *graph;
    xl_step *step; // NULL if the experiment has no such phase
} xl_phase;

typedef struct xl_session {
    xl_arena *arena;
    const xl_experiment *experiment;
    xl_device *device;
    xl_variables *variables;
    xl_weights_plan weights;
    bool is_restored; // from a checkpoint, so it needs no initial weights
    xl_phase train, val, test;
    XL_LIST(xl_step *) steps; // all that were compiled
    xl_run_length length;
    int64_t validation_period; // in steps
    xl_updater *updater;
    xl_schedule *schedule;
    xl_host_states host_states;
} xl_session;

// Of the latest of `steps` updates, from 0.
static inline int64_t xl_epoch_at(xl_run_length length, int64_t steps) {
    return xl_max(steps - 1, 0) / length.steps_per_epoch;
}

// Reads the data, checks shapes and compiles the steps. Takes no device memory; not collective.
xl_status xl_compile_session(const xl_experiment *experiment, xl_device *device,
                             xl_session *session);
// Adds the test split, if there is one.
xl_status xl_compile_test(xl_session *session);
// Compiles one loader's evaluation alone, which becomes `val`. `training` may be NULL.
xl_status xl_compile_evaluation(const xl_experiment *experiment, const xl_weights *weights,
                                const xl_loader *loader, const xl_samples *training,
                                xl_device *device, xl_session *session);

// For other graphs: open the session, build them all, settle its variables, then compile each.
xl_session xl_open_session(const xl_experiment *experiment, xl_device *device);
// `weights` may be NULL.
xl_status xl_settle_variables(xl_session *session, const xl_weights *weights);
// For a graph that does not train.
xl_step *xl_add_step(xl_session *session, xl_graph *graph, xl_step_shape shape);
// For calls that go between training steps: see xl_new_side_step.
xl_step *xl_add_side_step(xl_session *session, const char *scope);

// Both are bytes for each rank.
xl_status xl_check_memory_fits(const xl_session *session, double needed, double available);
// Collective. Takes the memory, sets the initial weights and connects the ranks.
xl_status xl_load_session(xl_session *session);
// The same for a rank that works by itself.
xl_status xl_load_session_alone(xl_session *session);
