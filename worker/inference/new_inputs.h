// The files that a model is asked to predict, and the reader of those that are plain arrays.
#pragma once

#include "worker/data/arrangement.h"
#include "worker/run/input_record.h"

// A reader gets it with `files` set and `counts` allocated, and fills the rest.
typedef struct {
    xl_texts files;
    int64_t *counts;      // of each file's samples
    xl_table *tables;     // one for each file, without rows unless it is a CSV file; may be NULL
    xl_array values;      // of all files, as a dataset's inputs
    xl_reader reader;     // of image files, whose `values` have no data
    xl_objects transform; // comes before the loader's
    xl_arrangement arrangement;
} xl_new_inputs;

// Each file is a .npy of one sample or of many. Their shape need only have the record's rank.
xl_status xl_read_plain_inputs(xl_arena *arena, const xl_input_record *record,
                               xl_new_inputs *inputs);
// The error for samples of another shape than the model takes.
xl_status xl_fail_input_shape(const char *path, xl_shape shape, const xl_input_record *record);
