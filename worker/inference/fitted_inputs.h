// Reads the files to predict for a run that fitted something to its training inputs.
#pragma once

#include "worker/inference/new_inputs.h"

// What was fitted to the first input, and its name. Both are NULL if it was used as it is stored.
const json_t *xl_first_fitted_input(const json_t *fitted, const char **name);
// The dataset itself, or the first of those that it is made of.
const xl_dataset *xl_innermost_dataset(const xl_dataset *dataset);

// Each file is a CSV file, or holds arrays: one for each input.
xl_status xl_read_fitted_inputs(xl_arena *arena, const xl_datamodule *data,
                                const xl_input_record *record, xl_new_inputs *inputs);
