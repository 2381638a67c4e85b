// Tasks: components that connect a batch, the model and a loss, and declare the metrics.
#pragma once

#include "worker/data/batch.h"

// Plugin API:

extern const xl_kind xl_task_kind;

typedef struct {
    xl_component component;
    // Called once for training and once for evaluation. Sets the graph's objective and metrics.
    xl_status (*build)(const void *self, xl_graph *graph, const xl_batch *batch,
                       const xl_object *model);
    // Optional. Adds to the object `fields` what one sample's model output means. `output` is fp32
    // in PyTorch's order, without the batch's size. `training` gives class names, and may be NULL.
    void (*interpret)(const void *self, const xl_samples *training, const xl_array *output,
                      json_t *fields);
    bool counts_tokens; // each element of an input is a token, and their rate is logged
} xl_task_type;

// Gathers the batch's inputs and builds the model on them.
xl_status xl_build_model(xl_graph *graph, const xl_batch *batch, const xl_object *model,
                         xl_tensor **output);
// Logs the metric as `phase/name`, unless its name is NULL.
void xl_add_metric(xl_graph *graph, xl_metric metric);

// Internal:

xl_status xl_build_task(const xl_object *task, xl_graph *graph, const xl_batch *batch,
                        const xl_object *model);
// From the metric sums of any number of steps.
double xl_metric_value(const xl_metric *metric, const double *sums);
