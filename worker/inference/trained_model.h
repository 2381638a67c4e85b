// A model with its weights, and the things that can be done with one.
#pragma once

#include "worker/run/input_record.h"

typedef struct {
    const xl_experiment *experiment;
    const xl_weights *weights;
    const char *checkpoint; // how they were chosen: "last", "weights" (the config's) or "file"
    xl_input_record inputs; // zeroed if there is no run to have kept it
    json_t *identity;       // of a run folder that was named, and so may not match the settings
    xl_device *device;
    FILE *results;
} xl_trained_model;

// Collective. Writes one JSON object: the loader's metrics, and which weights gave them.
xl_status xl_evaluate(const xl_trained_model *model, const xl_loader *loader);

// The rest need one rank only.

// Writes a JSON line for each sample of the .npy or image files or, unless it is NULL, the file
// `output`.
xl_status xl_predict(const xl_trained_model *model, xl_texts files, const char *output);

typedef struct {
    const char *prompt;
    const char *tokenizer; // NULL for the run's
    int64_t max_new_tokens;
    double temperature;
    int64_t top_k, seed, context; // each may be XL_UNSET
} xl_generation;

// Writes the prompt and its continuation as they come.
xl_status xl_generate(const xl_trained_model *model, const xl_generation *settings);

// What those share.

// The run's record, or one made from the data if there is no run.
xl_status xl_expected_inputs(const xl_trained_model *model, xl_input_record *record);
// Launches the step's next ticket, and waits for it.
xl_status xl_run_step(xl_step *step);
xl_status xl_flush_results(FILE *results);
