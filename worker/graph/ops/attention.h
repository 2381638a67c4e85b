// The ops of attention. Tensors are [batch, length, heads x head size].
#pragma once

#include "worker/graph/graph.h"

// Plugin API:

typedef struct {
    int64_t heads;
    int64_t key_heads; // divides `heads`; each serves that many neighbouring query heads
    bool causal;
    double dropout; // of the probabilities, in training
} xl_attention_settings;

// softmax(q k^T / sqrt(head size)) v. Keys may be of another length than queries, unless causal.
// With `key` and `value` NULL, `query` holds all three side by side, with as many heads each.
xl_tensor *xl_op_attention(xl_graph *graph, xl_tensor *query, xl_tensor *key, xl_tensor *value,
                           xl_attention_settings settings);

// Rotary position embedding as Hugging Face's Llama has it: element i of a head turns with element
// i + head size / 2, by position x frequencies[i]. Positions start at the pass's token_offset.
xl_tensor *xl_op_rotate(xl_graph *graph, xl_tensor *x, int64_t head_size,
                        const double *frequencies);
