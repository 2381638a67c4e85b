// Writes predictions as a CSV file: beside their rows if they come from tables, and otherwise
// beside their file and index.
#pragma once

#include "worker/inference/input_rows.h"

#define XL_PREDICTION_DIGITS JSON_REAL_PRECISION(9) // enough for any fp32

typedef struct xl_predictions_table xl_predictions_table;

// `fields` are a task's reading of any one output. Its `values` are named after the `targets`, if
// there are as many of those.
xl_status xl_plan_predictions_table(xl_arena *arena, const xl_new_inputs *inputs, json_t *fields,
                                    xl_texts targets, xl_predictions_table **table);
// Refuses to replace a file that has another header, since that is likely to be the user's data.
xl_status xl_check_replaceable(const xl_predictions_table *table, const char *path);
void xl_write_predictions_header(const xl_predictions_table *table, FILE *file);
// `fields` is NULL for a blank row.
void xl_write_prediction_row(const xl_predictions_table *table, const xl_input_row *row,
                             const json_t *fields, FILE *file);
