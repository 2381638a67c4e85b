// What the tasks that predict classes share.
#pragma once

#include "worker/model/loss.h"
#include "worker/task/task.h"

// The shape of the labels for a comparison's output: without its class dimension.
xl_shape xl_label_shape(const xl_comparison *comparison);
// Completes a comparison that has its output and class dimension: with the dataset's labels or,
// where classes are the second dimension, its class probabilities.
xl_status xl_add_class_targets(const xl_object *loss, xl_graph *graph, const xl_batch *batch,
                               xl_comparison *comparison);

typedef struct {
    int64_t label;
    double probability;
} xl_likeliest;

// Of logits in host memory that are `stride` apart.
xl_likeliest xl_find_likeliest(const float *logits, int64_t classes, int64_t stride);
