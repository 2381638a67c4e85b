// Attention and rotary embedding as their definitions have them, in double precision.
#pragma once

#include "worker/graph/ops/attention.h"

enum { QUERY, KEY, VALUE, OUTPUT, ATTENTION_TENSORS };

typedef struct {
    const char *name;
    int64_t batch, query_length, key_length, head_size;
    xl_attention_settings settings;
    bool packed;
    bool rotates; // the queries and keys first
    bool frozen_keys;
} attention_case;

// Each is [batch, length, heads, head size].
typedef struct {
    double *values[ATTENTION_TENSORS], *gradients[ATTENTION_TENSORS];
} attention_tensors;

xl_shape attention_shape(const attention_case *row, int tensor);
double rotary_frequency(int64_t index);
// Draws the inputs and the output's gradient, which bf16 holds exactly, and computes the rest.
attention_tensors attend_by_definition(const attention_case *row, xl_pass pass);
