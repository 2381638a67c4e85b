// Reads the files to predict for a run that fitted something to its training data.
#pragma once

#include "worker/inference/new_inputs.h"

// Each file is a CSV file, or holds arrays: one for each input. For a run whose inputs were used as
// they are stored, this is xl_read_new_inputs.
xl_status xl_read_inputs_as_fitted(xl_arena *arena, const xl_datamodule *data, xl_texts files,
                                   const xl_input_record *record, xl_new_inputs *inputs);
