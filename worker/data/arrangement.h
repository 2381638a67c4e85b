// What open samples may have beyond one array of inputs and one of targets.
#pragma once

#include "worker/data/source/source.h"

enum { XL_TRAIN_PART, XL_VAL_PART, XL_TEST_PART, XL_PARTS };

typedef struct {
    const char *name;
    xl_dataset dataset; // for its transforms
    xl_samples samples; // without targets
} xl_other_input;

// Targets were stored as (target - mean) / deviation, with a pair for each of their channels.
typedef struct {
    int64_t channels; // 0 if they were not
    const double *mean, *deviation;
} xl_target_scale;

typedef struct xl_arrangement {
    const char *input_name; // of the first input; NULL if it has none
    XL_LIST(xl_other_input) other_inputs;
    xl_target_scale target_scale;
    bool labels_are_text;
    uint64_t fingerprint; // of all the above and of what was fitted; 0 if there is nothing

    xl_selection parts[XL_PARTS]; // of a split
    const struct xl_order *order; // in which the loader takes its samples
} xl_arrangement;

// Never NULL.
const xl_arrangement *xl_arrangement_of(const xl_samples *samples);

// In these two, `fitted` may be NULL.
bool xl_fitted_changes_data(const json_t *fitted);
xl_target_scale xl_read_target_scale(xl_arena *arena, const json_t *fitted);
// Puts one sample's output, in PyTorch's order, back into the targets' own units.
void xl_restore_units(xl_target_scale scale, float *values, int64_t count);
