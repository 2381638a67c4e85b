// Losses: components that compare a model's output with a batch's targets.
#pragma once

#include "worker/data/batch.h"

extern const xl_kind xl_loss_kind;

typedef struct {
    xl_component component;
    // Sets the graph's objective, and gives the share of targets that the output got right.
    xl_status (*build)(const void *self, xl_graph *graph, const xl_batch *batch, xl_tensor *output,
                       xl_metric *accuracy);
} xl_loss_type;
