// Reads the files that a model is asked to predict.
#pragma once

#include "worker/run/input_record.h"

typedef struct {
    xl_array values;  // of all files, as a dataset's inputs
    xl_reader reader; // of image files, whose `values` have no data
    xl_texts files;
    int64_t *counts;                   // of each file's samples
    const xl_arrangement *arrangement; // may be NULL
} xl_new_inputs;

// Each file is a .npy of one sample or of many, or else all are JPEG or PNG images. Their shape
// need only have the record's rank.
xl_status xl_read_new_inputs(xl_arena *arena, xl_texts files, const xl_input_record *record,
                             xl_new_inputs *inputs);
// The error for samples of another shape than the model takes.
xl_status xl_fail_input_shape(const char *path, xl_shape shape, const xl_input_record *record);
