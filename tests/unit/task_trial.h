// Ends a case in a whole task, so that the harness also reaches its targets and metrics.
#pragma once

#include "tests/unit/trial.h"
#include "worker/model/loss.h"
#include "worker/task/task.h"

// The mean squared error from arithmetic ops, as a plugin would write it. It also logs its average.
extern const xl_loss_type composed_squares;

// Draws the case's targets into `batch`, and builds the task as if its model had given `output`.
void build_task_on(const op_case *row, const xl_object *task, xl_graph *graph, xl_batch *batch,
                   xl_tensor *output);
// Of the latest evaluation step, in the graph's order.
xl_array read_metrics(const trial *self);
