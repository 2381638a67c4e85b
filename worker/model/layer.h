// Layers: components that check their input's shape and add ops to a graph.
#pragma once

#include "core/options.h"
#include "worker/graph/ops.h"

extern const xl_kind xl_layer_kind;

// Called once for the training graph and once for the evaluation graph; replaces `x` with the
// output.
typedef xl_status xl_layer_builder(const void *self, xl_graph *graph, xl_tensor **x);

typedef struct {
    xl_component component;
    xl_layer_builder *build;
    bool takes_ids; // its input may be token numbers
    // With graph->cache_length set, it gives the next token's output from that token alone.
    bool decodes_with_cache;
} xl_layer_type;

// `name` is the layer's within the graph's scope, and may be empty for the whole model.
xl_status xl_build_layer(const xl_object *layer, const char *name, xl_graph *graph, xl_tensor **x);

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
