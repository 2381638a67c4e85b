// A case compiled and placed on a device. Only trial.c knows how the product builds a step.
#pragma once

#include "tests/unit/op_cases.h"
#include "tests/unit/support.h"
#include "worker/graph/step.h"
#include "worker/optim/updater.h"

// Zeroed, it means fp32 on one CPU thread.
typedef struct {
    const xl_backend *backend;
    xl_dtype dtype;
    int threads;
    int spare_rows;
    bool unfused, recomputes;
    bool coarse_values; // that bf16 holds exactly
    bool any_ranks;
    const xl_update_share *share; // of the parameters that the optimizer updates; NULL for all
} trial_settings;

typedef struct {
    const op_case *row;
    trial_settings settings;
    xl_device *device;
    xl_variables *variables;
    XL_LIST(const xl_component *) components; // those that the case names
    const xl_optimizer *optimizer;            // may be NULL
    xl_updater *updater;
    xl_step *training, *evaluation;
    int absorbed_ops;
    xl_variable watched; // holds the latest training pass's copy of the case's watched tensor
} trial;

xl_status register_test_layers(void);

// The test's arena owns the trial. Its parameters start as those of seed 0.
trial *start_trial(const op_case *row, trial_settings settings);
void draw_parameters(const trial *self, uint32_t seed);
// Runs one of the trial's steps, always on the same batch, and returns the summed loss.
double run_step(const trial *self, xl_step *step);

// In PyTorch's order. The gradient is that of the latest training step's summed loss.
xl_array read_values(const trial *self, const xl_variable *variable);
xl_array read_gradient(const trial *self, const xl_variable *variable);
