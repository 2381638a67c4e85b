// Runs a model over new inputs, a batch at a time, and says what its outputs mean.
#pragma once

#include "worker/inference/new_inputs.h"
#include "worker/inference/trained_model.h"

typedef struct {
    int64_t top_k; // the caller sets this, and zeroes the rest
    xl_session session;
    xl_input_record record;
    xl_new_inputs inputs;
    const xl_tensor *result;
    int64_t batches_run;
    float *masked; // a copy of one output, for `top_k`
} xl_predictor;

// `self` may not move afterwards.
xl_status xl_open_predictor(const xl_trained_model *model, xl_texts files, xl_predictor *self);

// These two must be asked for the samples in order.

// In the targets' own units. Valid until a sample of the next batch is asked for.
xl_status xl_output_of(xl_predictor *self, int64_t sample, xl_array *output);
// Adds the task's reading of the output to `fields`.
xl_status xl_describe_output(xl_predictor *self, int64_t sample, json_t *fields);
