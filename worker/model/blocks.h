// The pieces that transformer layers and architectures are made of. Each declares its variables
// under `name`, which may be empty, and returns its output.
#pragma once

#include "worker/graph/ops/attention.h"
#include "worker/graph/ops/sequence.h"
#include "worker/model/layer.h"

typedef struct {
    int64_t out_features;
    bool with_bias;
    bool transposed; // the weight is [in, out], as in GPT-2
    xl_initial_values weight, bias;
} xl_projection;

xl_tensor *xl_add_projection(xl_graph *graph, const char *name, xl_tensor *x,
                             xl_projection projection);
// PyTorch's default for a linear layer's weight and bias, and Xavier's for a weight.
xl_initial_values xl_default_uniform(int64_t fan_in);
xl_initial_values xl_xavier_uniform(int64_t fan_in, int64_t fan_out);

typedef struct {
    int dimensions; // the last ones, which are normalised together
    double epsilon;
    bool centred; // false for RMS norm
    bool with_weight, with_bias;
} xl_norm_layer;

xl_tensor *xl_add_norm(xl_graph *graph, const char *name, xl_tensor *x, xl_norm_layer norm);

// An embedding's weight.
xl_tensor *xl_declare_table(xl_graph *graph, const char *name, int64_t entries, int64_t width,
                            xl_initial_values initial);
// Replaces `x` with its ids, once it is known that every one in the dataset is below `entries`.
xl_status xl_expect_ids(const void *layer, const char *option, int64_t entries, xl_tensor **x);

// Checks that an option, such as a number of heads, divides `width`.
xl_status xl_expect_divisor(const void *layer, const char *option, int64_t divisor, int64_t width);
// PyTorch's MultiheadAttention of query, key and value, which may all be one tensor.
xl_tensor *xl_add_multihead_attention(xl_graph *graph, const char *name, xl_tensor *const *inputs,
                                      xl_attention_settings settings, bool with_bias);

// Hugging Face's names for activations, and the function for an index into them.
#define XL_ACTIVATION_WORDS XL_WORDS("relu", "gelu", "gelu_new gelu_pytorch_tanh", "silu swish")
xl_function xl_named_activation(int word);
