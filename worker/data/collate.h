// A data loader's two hooks: what makes samples fit one batch, and what each of its threads does
// first.
#pragma once

#include "worker/data/dataset.h"

// Plugin API:

extern const xl_kind xl_collator_kind, xl_worker_init_kind;

typedef struct {
    xl_shape input, target; // of one sample
    bool masks_targets;
    double mask; // the label that the loss leaves out; NaN if the task's targets are no labels
} xl_collation;

// A step's shapes are fixed, so a collator brings each sample to one shape by itself, before any
// transform. Without these functions, samples are stacked as they are.
typedef struct {
    xl_component component;
    // Changes the shapes from those of some sample to those that `collate` gives.
    xl_status (*plan)(const void *self, const xl_samples *samples, xl_collation *collation);
    // Runs in several threads at once. An error follows the sample's name.
    xl_status (*collate)(const void *self, const xl_collation *collation, xl_sample *sample);
} xl_collator_type;

typedef struct {
    xl_component component;
    // Runs in each thread that will read samples. No sample may depend on what it does.
    xl_status (*start)(const void *self, int worker, int workers);
} xl_worker_init_type;

// Internal:

// Leaves the default collator out of a run's identity.
extern const xl_option_type xl_collator_option;
