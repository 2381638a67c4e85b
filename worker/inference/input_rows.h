// The rows of the files to predict: their samples, and the blank rows that tables have among them.
#pragma once

#include "worker/inference/new_inputs.h"

typedef struct {
    const char *file;
    int64_t index;  // among the file's rows
    int64_t sample; // among all files' samples; negative for a blank row
    char **cells;   // of a table's sample, if they are wanted
} xl_input_row;

typedef xl_status xl_row_visitor(void *context, const xl_input_row *row);
// In the order of the files, and within each.
xl_status xl_visit_rows(const xl_new_inputs *inputs, bool wants_cells, xl_row_visitor *visit,
                        void *context);
