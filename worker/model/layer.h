// Layers: components that check their input's shape and add ops to a graph.
#pragma once

#include "core/options.h"
#include "worker/graph/ops.h"
#include "worker/graph/ops/arithmetic.h"

// Plugin API:

extern const xl_kind xl_layer_kind;

// Called once for the training graph and once for the evaluation graph; replaces `x` with the
// output.
typedef xl_status xl_layer_builder(const void *self, xl_graph *graph, xl_tensor **x);

typedef struct {
    xl_component component;
    xl_layer_builder *build;
    // Optional. For a node of a Graph that has several inputs.
    xl_status (*combine)(const void *self, xl_graph *graph, xl_tensor *const *inputs, int count,
                         xl_tensor **output);
    bool takes_ids; // its input may be token numbers
    // With graph->cache_length set, it gives the next token's output from that token alone.
    bool decodes_with_cache;
} xl_layer_type;

// `name` is the layer's within the graph's scope, and may be empty for the whole model.
xl_status xl_build_layer(const xl_object *layer, const char *name, xl_graph *graph, xl_tensor **x);

// The same for a node of a Graph.
xl_status xl_build_node(const xl_object *layer, const char *name, xl_graph *graph,
                        xl_tensor *const *inputs, int count, xl_tensor **output);

// Variables that are declared between entering and leaving get `name` in their own.
typedef struct {
    const char *outer;
    int earlier_records;
    int64_t earlier_parameters;
    int earlier_variables;
} xl_scope;

xl_scope xl_enter_scope(xl_graph *graph, const char *name);
void xl_leave_scope(xl_graph *graph, xl_scope scope);
// Also makes `type` the layer_type of those among its variables that have none yet.
void xl_leave_typed_scope(xl_graph *graph, xl_scope scope, const char *type);
// Also gives the scope a line in the summary, unless something within it has one.
void xl_leave_listed_scope(xl_graph *graph, xl_scope scope, const char *type,
                           const xl_tensor *output);

// Settles an architecture's `num_classes`: if left out, it becomes what the task's data needs.
xl_status xl_infer_classes(const void *layer, const xl_graph *graph, const int64_t *num_classes);
// Turns a dimension that may count from the end into one that is not the batch.
xl_status xl_resolve_dimension(const void *layer, const char *option, int64_t given,
                               const xl_tensor *x, int *dimension);

// `layout` describes one sample, as in "[channels, height, width]". Ranks count the batch too.
xl_status xl_expect_rank(const void *layer, const xl_tensor *x, int lowest, int highest,
                         const char *layout);
// An input size is inferred; this checks it if the option gave it too.
xl_status xl_expect_size(const void *layer, const char *option, int64_t given, int64_t actual);

// A weight [out, in, ...] and optionally a bias, both uniform within 1/sqrt(fan-in) as in PyTorch.
typedef struct {
    xl_tensor *weight, *bias;
} xl_weight_and_bias;
xl_weight_and_bias xl_declare_weight_and_bias(xl_graph *graph, xl_shape shape, int64_t interleave,
                                              bool with_bias);
