// Ops that measure a model's output. Each adds its figures to the graph's metrics. They take a pass
// over the output, so tasks keep them to evaluation.
#pragma once

#include "worker/graph/ops/losses.h"

// Plugin API:

// F1 and R^2 have sums for each class or channel, and are left out past this many.
enum { XL_MAX_METRIC_CHANNELS = 1 << 15 };

// accuracy, top5 with more than five classes, and macro_f1.
void xl_op_label_metrics(xl_graph *graph, xl_logit_rows logits, xl_tensor *labels,
                         int64_t ignore_index);

// Below, `targets` has the output's shape, whose second size counts the channels.

// accuracy of the single answers, and macro_f1. Needs no more than XL_MAX_METRIC_CHANNELS.
void xl_op_flag_metrics(xl_graph *graph, xl_tensor *logits, xl_tensor *targets);
// mse, mae and relative_l2.
void xl_op_error_metrics(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets);
// The same in the units of `value * deviation + mean`, with a pair for each of `count` equal runs
// of a sample's elements.
void xl_op_rescaled_error_metrics(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets,
                                  int64_t count, const double *means, const double *deviations);
// r2. `centres` is host memory: a value near each channel's mean target.
void xl_op_r2_metric(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets, const float *centres);
