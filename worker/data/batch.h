// One pass's samples, as a task sees them: tensors that the graph gathers from the dataset.
#pragma once

#include "worker/data/dataset.h"
#include "worker/graph/ops.h"

typedef struct {
    const xl_dataset *dataset;
    xl_samples samples;
    int64_t capacity;
} xl_batch;

// With the dataset's transforms applied.
xl_status xl_batch_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor **inputs);
// One class number for each sample. Checks every label of the dataset, so that no kernel has to.
xl_status xl_batch_labels(const xl_batch *batch, xl_graph *graph, int64_t classes,
                          int64_t ignore_index, xl_tensor **labels);
