// `datamodule.split`: carves validation and test samples out of the training dataset.
#pragma once

#include "worker/data/arrangement.h"

typedef struct {
    xl_object object;
    double val, test; // fractions, or counts from 1 on
    int64_t seed;
    bool stratify, shuffle;
} xl_split;

extern const xl_component xl_split_section;

// Opens the whole dataset, fitted to the training part, and sets the arrangement's `parts`.
xl_status xl_open_split(const xl_split *split, const xl_dataset *dataset, xl_arena *arena,
                        const xl_samples *training, xl_samples *samples);
