// Tasks: components that connect a batch, the model and a loss, and declare the metrics.
#pragma once

#include "worker/data/batch.h"

extern const xl_kind xl_task_kind;

typedef struct {
    xl_component component;
    // Called once for training and once for evaluation. Sets the graph's objective and metrics.
    xl_status (*build)(const void *self, xl_graph *graph, const xl_batch *batch,
                       const xl_object *model);
} xl_task_type;
