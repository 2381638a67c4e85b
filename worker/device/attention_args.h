// The arguments of the attention routine. Kernels include this too.
#pragma once

#include "core/numbers.h"
#include "worker/device/ticket.h"

typedef struct {
    int64_t batch, heads, key_heads, query_length, key_length, head_size;
    int64_t query_pitch, key_pitch; // elements from one token to the next; values are as keys
    bool causal;
} xl_attention_shape;

typedef struct {
    uint32_t stream;
    float probability, scale;
} xl_attention_dropout;

// Tensors are [batch, length, heads, head size], and a gradient is laid out as its tensor is.
// The forward pass writes `output` and `log_sums`; the backward pass writes the last three.
typedef struct {
    xl_attention_shape shape;
    xl_attention_dropout dropout;
    bool backward;
    void *query, *key, *value, *output;
    float *log_sums; // [batch, heads, query length]: the log-sum-exp of each row of scores
    void *output_gradient, *query_gradient, *key_gradient, *value_gradient;
} xl_attention_args;
