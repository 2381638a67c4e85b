// The ops of sequence models, besides attention.
#pragma once

#include "worker/graph/graph.h"

// Plugin API:

// XL_I32, [1, length]: the positions of a pass's tokens.
xl_tensor *xl_op_positions(xl_graph *graph, int64_t length);
// Adds a dimension to `ids`, which the caller has checked against the table's rows. `padding_id`
// gets no gradient, and is negative for none.
xl_tensor *xl_op_embedding(xl_graph *graph, xl_tensor *ids, xl_tensor *table, int64_t padding_id);

typedef struct {
    xl_tensor *weight, *bias; // may be NULL
    int64_t width;            // elements of the last dimensions, which are normalised together
    double epsilon;
    bool centred; // false for RMS norm
} xl_layer_norm_settings;

xl_tensor *xl_op_layer_norm(xl_graph *graph, xl_tensor *x, xl_layer_norm_settings settings);

// Internal:

// Has each pass set a statistic to 1 for every row of `table` that it looks up, and to 0 for the
// others. Returns their place among the graph's; or -1 unless embeddings alone read the table.
int64_t xl_mark_looked_up_rows(xl_graph *graph, const xl_variable *table);
