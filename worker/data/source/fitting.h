// What is learned from the training data before any step: classes, categories, fills and moments.
//
// Each is fitted into a field's JSON record, which the run keeps, and applied from there, so that
// training, evaluation and prediction cannot differ.
#pragma once

#include "worker/data/source/decoder.h"

// The training data's classes, or the stated ones, or those of all the pieces.
xl_status xl_map_classes(xl_arena *arena, const xl_samples *training, xl_decoder *targets);

// These two do nothing unless the field has a table.
xl_status xl_fit_columns(xl_arena *arena, const xl_decoder *input, xl_selection training,
                         json_t *record);
xl_status xl_apply_columns(xl_arena *arena, const json_t *record, xl_decoder *input);

// Does nothing unless the field asks for standardisation.
xl_status xl_fit_moments(xl_arena *arena, const xl_decoder *decoder, xl_selection training,
                         json_t *record);
xl_status xl_apply_moments(xl_arena *arena, const json_t *record, xl_decoder *decoder);
// NULL unless the record has a list of that name.
const double *xl_record_numbers(xl_arena *arena, const json_t *record, const char *name);
