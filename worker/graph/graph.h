// The static graph that layers and tasks add ops to. Nothing here computes.
#pragma once

#include "worker/graph/variables.h"

typedef struct xl_op xl_op;
typedef struct xl_lowering xl_lowering;

// Plugin API:

typedef struct xl_tensor xl_tensor;
struct xl_tensor {
    xl_shape shape; // PyTorch's; the first size of a batch is the pass's capacity
    xl_dtype dtype;
    // C where each entry of the first dimension, [C, S] in PyTorch's order, is stored as [S, C];
    // else 1. This one rule covers channels-last images, their flattened features, and the weights
    // that multiply either.
    int64_t interleave;
    bool needs_gradient;
    int uses;
    const xl_variable *variable;
    xl_op *producer;
    // Where the values are whole numbers from a dataset: the same as XL_I32, perhaps this tensor.
    xl_tensor *ids;
    int64_t largest_id;           // of an XL_I32 tensor, over the whole dataset
    const char *largest_id_in;    // "sample 7 of FILE"
    xl_buffer *buffer, *gradient; // set while lowering
};

// Internal:

typedef struct {
    const char *name;
    size_t size;  // of the op's own struct, which starts with an xl_op
    bool is_sink; // it fills metric sums or host-visible memory, so is kept though no op reads it
    bool needs_batch; // it treats the first dimension of its first input as the pass's rows
    // Optional. Takes over the work of `next`, the only reader of this op's output, if it can.
    bool (*absorb)(xl_op *self, const xl_op *next);
    // Emits the calls that set output->buffer.
    void (*forward)(xl_op *self, xl_lowering *lowering);
    // Emits the calls that turn output->gradient into the gradients of the inputs that need one.
    void (*backward)(xl_op *self, xl_lowering *lowering);
    // Optional. Emits the calls that change the op's own state once the step's sums are known.
    void (*commit)(xl_op *self, xl_lowering *lowering);
} xl_op_type;

enum { XL_MAX_OP_INPUTS = 8 };

// What an op's backward pass reads of its forward pass, from most to least.
typedef enum { XL_NEEDS_RESULTS, XL_NEEDS_INPUTS, XL_NEEDS_NOTHING } xl_backward_needs;

struct xl_op {
    const xl_op_type *type;
    xl_tensor *inputs[XL_MAX_OP_INPUTS]; // any may be NULL
    xl_tensor *output;
    const char *scope;
    int block; // that the backward pass recomputes; 0 for none
    xl_backward_needs needs;
};

// Plugin API:

// A figure made from the step's metric sums. It is left out while the sum at `count` is zero.
typedef struct xl_metric xl_metric;
struct xl_metric {
    const char *name;
    int sum, count;
    // Optional; by default sums[sum] / sums[count].
    double (*compute)(const xl_metric *self, const double *sums);
    const void *context; // for `compute`
};

typedef struct {
    const char *name;
    xl_tensor *tensor;
} xl_named_input;

// One line of the model summary.
typedef struct {
    const char *name, *type;
    xl_shape output;
    int64_t parameters;
} xl_layer_record;

typedef struct {
    xl_arena *arena;
    xl_variables *variables;
    bool training;
    bool batch_spans_ranks; // each rank's pass is a part of one batch, not a micro-batch of its own
    bool has_rank_statistics; // some op looks at one rank's part of the batch alone
    const char *scope;        // the dotted name of the layer being built

    bool recomputes;          // blocks keep no activations for the backward pass
    double max_gradient_norm; // infinity for no clipping
    // In generation with a cache, the tokens that attention keeps; else 0. A pass then takes one
    // token, or several from the start of the text.
    int64_t cache_length;
    XL_LIST(xl_buffer *) caches; // a graph that starts with another's list shares them
    int caches_taken;
    int64_t context_limit;   // the longest sequence that the model takes, if it has such a limit
    int64_t wanted_outputs;  // for each sample, by the task's data; 0 if that does not say
    const void *looks_ahead; // a layer whose attention is not causal, if there is one
    int block, blocks;       // the one being built, and how many there are

    XL_LIST(xl_op *) ops;
    XL_LIST(xl_tensor *) variable_tensors; // by the variable's index
    XL_LIST(xl_layer_record) layers;
    XL_LIST(xl_metric) metrics;
    xl_metric objective;       // the mean that training lowers
    const xl_op *objective_op; // where the backward pass starts
    // Floats that are summed over passes and ranks along with the gradients.
    int metric_sums;
    int64_t statistics;
    uint32_t random_ops;
    int64_t objective_targets; // of a full pass in which none is ignored

    double gradient_norm_type; // the p of the norm that max_gradient_norm bounds
    double max_gradient_value; // of any element; infinity for no clipping
    int optimizer_groups;
    XL_LIST(xl_named_input) inputs; // of the data, if it names them
    int linear_layers, fp8_layers;  // counted when a training step is compiled for fp8
} xl_graph;

// Internal:

xl_graph *xl_graph_new(xl_variables *variables, bool training);

// Returns the op's own struct. Its output starts as a copy of `like`'s shape, type and order.
void *xl_add_op(xl_graph *graph, const xl_op_type *type, xl_tensor like, xl_tensor *const *inputs);
#define XL_INPUTS(...) ((xl_tensor *const[XL_MAX_OP_INPUTS]){__VA_ARGS__})

// Plugin API:

// `description.name` is relative to the graph's scope.
xl_tensor *xl_graph_variable(xl_graph *graph, xl_variable description);

// The interleave of `shape` when its second dimension is stored last.
int64_t xl_channels_last(xl_shape shape);

// The ops between these two are one block, unless a block is already open. Pass on what the first
// returns.
int xl_begin_block(xl_graph *graph);
void xl_end_block(xl_graph *graph, int outer_block);

// Internal:

void xl_drop_unused_ops(xl_graph *graph);
// Lets each op absorb its readers for as long as it can.
void xl_fuse(xl_graph *graph);
