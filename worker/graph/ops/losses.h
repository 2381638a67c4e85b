// Ops that end a graph in a loss or a mean. Each fills metric sums, over the real rows of all ranks
// and passes. A gradient is that of the sum: the update divides it by the objective's count.
#pragma once

#include "worker/graph/graph.h"

// Plugin API:

// The mean of a batch's elements. The caller adds it to the graph's metrics.
xl_metric xl_op_average(xl_graph *graph, const char *name, xl_tensor *values);
// Makes that mean the graph's objective, named "loss".
void xl_op_minimise(xl_graph *graph, xl_tensor *values);

// Internal:

typedef struct {
    xl_loss_formula formula;
    double delta;                            // Huber's
    const float *weights, *positive_weights; // host memory, one for each channel; may be NULL
} xl_element_loss_settings;

// Makes the mean loss the graph's objective. `targets` has the shape of `outputs` and gets no
// gradient. Returns the first of the XL_ELEMENT_SCORES metric sums.
int xl_op_element_loss(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets,
                       xl_element_loss_settings settings);

// Plugin API:

// Logits as a matrix with a row for each label.
typedef struct {
    xl_tensor *matrix;
    int64_t rows, classes, stride;
} xl_logit_rows;

// `class_dimension` is 1 or the last.
xl_logit_rows xl_op_logit_rows(xl_graph *graph, xl_tensor *logits, int class_dimension);

typedef struct {
    xl_tensor *labels;
    xl_tensor *probabilities;   // of the logits' shape; may be NULL
    const float *class_weights; // host memory; may be NULL
    int64_t ignore_index;
    double smoothing;
} xl_cross_entropy_settings;

// Makes the loss the graph's objective. Returns the first of the XL_SCORES metric sums.
int xl_op_cross_entropy(xl_graph *graph, xl_logit_rows logits, xl_cross_entropy_settings settings);
