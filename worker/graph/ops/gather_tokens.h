// The op that starts a language model's graph: a batch of token windows.
#pragma once

#include "worker/device/kernels/gather_tokens.h"
#include "worker/graph/graph.h"

// In host memory that outlives the graph.
typedef struct {
    xl_array tokens; // XL_U8, XL_U16 or XL_U32
    const xl_token_run *runs;
    int run_count;
    int64_t length; // of a window
} xl_token_source;

// XL_I32, [capacity, length]. With `next` it holds labels: the token after each of the window's.
xl_tensor *xl_op_gather_tokens(xl_graph *graph, xl_token_source source, int64_t capacity,
                               bool next);
