// What the tasks that predict classes share.
#pragma once

#include "worker/model/loss.h"
#include "worker/task/task.h"

// Completes a comparison that has its output and class dimension: with the dataset's labels or,
// where classes are the second dimension, its class probabilities.
xl_status xl_add_class_targets(const xl_object *loss, xl_graph *graph, const xl_batch *batch,
                               xl_comparison *comparison);

// The outputs that a model needs for the dataset's targets: one past the largest label, or the
// length of each sample's list of targets. 0 if the targets do not say.
int64_t xl_count_classes(const xl_object *loss, const xl_samples *samples);

typedef struct {
    int64_t label;
    double probability;
} xl_likeliest;

// Of logits in host memory that are `stride` apart.
xl_likeliest xl_find_likeliest(const float *logits, int64_t classes, int64_t stride);
