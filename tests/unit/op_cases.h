// A case is a small model. Every check of the op harness runs on every case.
#pragma once

#include "core/options.h"
#include "worker/graph/graph.h"

typedef enum { TRAINABLE_INPUT, BYTE_DATASET, FLOAT_DATASET, ID_DATASET } input_source;
typedef enum { LABELS, NEXT_TOKENS, PROBABILITIES, FLAGS, NUMBERS } target_source;

typedef struct {
    const char *name;
    int64_t input[XL_MAX_RANK]; // the sizes, starting with the batch
    const char *layers;         // the items of a YAML list
    // Without a loss, a Linear layer and cross-entropy follow, so that every output counts alike.
    const char *loss;
    const char *optimizer;
    input_source source;
    const char *transform; // of a dataset
    int passes;            // micro-batches of a dataset; the last may be short or empty
    bool kinked;           // the loss has corners, as behind a ReLU or a maximum
    bool fuses;            // some op must absorb another
    // For ops that the loss does not depend on: adds them, and returns a tensor to compare as it
    // is.
    xl_tensor *(*watched)(xl_graph *graph, int64_t capacity);
    const char *task;          // follows the layers directly, instead of `loss`
    target_source targets;     // of the task
    int vocabulary;            // of an ID_DATASET
    const char *const *frozen; // globs, ending with NULL
    bool has_blocks;           // that can be recomputed
    // For a net so deep that its corners magnify rounding past any bound. tests/parity checks it.
    bool only_compiles;
    bool any_ranks; // in every check, not only in that of any_ranks itself
    const char *clipper;
    bool rounds_update;           // to bf16, whatever the compute type
    const char *reordered_layers; // the same, but with PyTorch's element order between them
    bool has_many_corners;        // however small its input
} op_case;

#define LAYER(name, ...) "{_target_: " #name ", " #__VA_ARGS__ "}, "
#define COMPONENT(name, ...) "{_target_: " #name ", " #__VA_ARGS__ "}"
#define GRAPH(nodes) "{_target_: Graph, nodes: {" nodes "}}, "
#define NODE(name, type, ...) #name ": {_target_: " #type ", " #__VA_ARGS__ "}, "

extern const op_case op_cases[];
extern const int op_case_count;

// Runs `check` as one cmocka test for each case that `applies` to, or for all if that is NULL. The
// test's state is the case.
int run_on_cases(const char *group, void (*check)(void **), bool (*applies)(const op_case *));
xl_shape input_shape(const op_case *row);
