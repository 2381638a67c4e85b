// MultiheadAttention and TransformerEncoderLayer, on samples of shape [length, features].
#include "worker/model/blocks.h"

typedef struct {
    xl_object object;
    int64_t embed_dim, num_heads; // MultiheadAttention's names
    int64_t d_model, nhead, dim_feedforward;
    double dropout, layer_norm_eps;
    int activation;
    bool bias, batch_first, norm_first, is_causal;
} transformer;

#define SHARED_OPTIONS                                                                      \
    XL_FLAG(transformer, bias, "Adds learned biases", .fallback = "true"),                  \
        XL_FLAG(transformer, batch_first, "Can only be true: the batch always comes first", \
                .fallback = "true"),                                                        \
        XL_FLAG(transformer, is_causal, "Each position sees only itself and earlier ones",  \
                .fallback = "false")

static const xl_option attention_options[] = {
    XL_INTEGER(transformer, embed_dim, "Inferred; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_INTEGER(transformer, num_heads, "Heads, which share the features", .range = XL_POSITIVE,
               .required = true),
    XL_NUMBER(transformer, dropout, "Of the attention weights", .range = "[0, 1)", .fallback = "0"),
    SHARED_OPTIONS,
    {0},
};

static const xl_option encoder_options[] = {
    XL_INTEGER(transformer, d_model, "Inferred; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_INTEGER(transformer, nhead, "Heads, which share the features", .range = XL_POSITIVE,
               .required = true),
    XL_INTEGER(transformer, dim_feedforward, "Width of the hidden layer", .range = XL_POSITIVE,
               .fallback = "2048"),
    XL_NUMBER(transformer, dropout, "Of the attention weights, the hidden layer and both branches",
              .range = "[0, 1)", .fallback = "0.1"),
    XL_CHOICE(transformer, activation, "Of the hidden layer", .words = XL_ACTIVATION_WORDS,
              .fallback = "relu"),
    XL_NUMBER(transformer, layer_norm_eps, "Added to the variance", .range = "(0, inf)",
              .fallback = "1e-5"),
    XL_FLAG(transformer, norm_first, "Normalises before each branch, not after its sum",
            .fallback = "false"),
    SHARED_OPTIONS,
    {0},
};

static xl_status settle(void *layer, xl_arena *arena) {
    if (!((const transformer *)layer)->batch_first)
        return xl_fail_option(layer, "batch_first",
                              "samples are always [length, features]: leave it out");
    return XL_OK;
}

// One input attends to itself; a second is key and value; a third is the value.
static xl_status attend(const void *layer, xl_graph *graph, xl_tensor *const *inputs, int count,
                        xl_tensor **output) {
    const transformer *self = layer;
    xl_tensor *const parts[] = {inputs[0], inputs[count > 1], inputs[count - 1]};
    for (int i = 0; i < 3; i++)
        XL_TRY(xl_expect_rank(self, parts[i], 3, 3, "[length, features]"));
    const xl_shape query = parts[0]->shape;
    const xl_shape key = parts[1]->shape;
    XL_TRY(xl_expect_size(self, "embed_dim", self->embed_dim, query.size[2]));
    XL_TRY(xl_expect_divisor(self, "num_heads", self->num_heads, query.size[2]));
    if (count > 3 || key.size[2] != query.size[2] || !xl_same_shape(key, parts[2]->shape) ||
        (self->is_causal && key.size[1] != query.size[1]))
        return xl_fail_option(self, NULL,
                              "takes [query, key, value] with the same features, and keys as long "
                              "as the values (and the queries, if causal), but gets %s, %s and %s",
                              xl_shape_text(xl_sample_shape(query)).text,
                              xl_shape_text(xl_sample_shape(key)).text,
                              xl_shape_text(xl_sample_shape(parts[2]->shape)).text);
    const xl_attention_settings settings = {
        .heads = self->num_heads, .causal = self->is_causal, .dropout = self->dropout};
    if (!self->is_causal)
        graph->looks_ahead = self;
    *output = xl_add_multihead_attention(graph, "", parts, settings, self->bias);
    return XL_OK;
}

static xl_status attend_to_self(const void *layer, xl_graph *graph, xl_tensor **x) {
    return attend(layer, graph, x, 1, x);
}

static xl_tensor *attention_branch(const transformer *self, xl_graph *graph, xl_tensor *x) {
    const xl_attention_settings settings = {
        .heads = self->nhead, .causal = self->is_causal, .dropout = self->dropout};
    return xl_add_multihead_attention(graph, "self_attn", (xl_tensor *[]){x, x, x}, settings,
                                      self->bias);
}

static xl_tensor *default_linear(const transformer *self, xl_graph *graph, const char *name,
                                 xl_tensor *x, int64_t out_features) {
    const xl_initial_values initial = xl_default_uniform(x->shape.size[2]);
    return xl_add_projection(
        graph, name, x,
        (xl_projection){out_features, self->bias, .weight = initial, .bias = initial});
}

static xl_tensor *feedforward_branch(const transformer *self, xl_graph *graph, xl_tensor *x) {
    xl_tensor *hidden = default_linear(self, graph, "linear1", x, self->dim_feedforward);
    hidden = xl_op_function(graph, hidden, xl_named_activation(self->activation), 0);
    return default_linear(self, graph, "linear2", xl_op_dropout(graph, hidden, self->dropout),
                          x->shape.size[2]);
}

static xl_status build_encoder(const void *layer, xl_graph *graph, xl_tensor **x) {
    const transformer *self = layer;
    XL_TRY(xl_expect_rank(self, *x, 3, 3, "[length, features]"));
    XL_TRY(xl_expect_size(self, "d_model", self->d_model, (*x)->shape.size[2]));
    XL_TRY(xl_expect_divisor(self, "nhead", self->nhead, (*x)->shape.size[2]));
    const xl_norm_layer norm = {1, self->layer_norm_eps, .centred = true, .with_weight = true,
                                .with_bias = self->bias};
    if (!self->is_causal)
        graph->looks_ahead = self;
    const int outer_block = xl_begin_block(graph);
    *x = xl_op_reorder(graph, *x, 1);
    for (int half = 0; half < 2; half++) {
        const char *name = half ? "norm2" : "norm1";
        xl_tensor *branch = self->norm_first ? xl_add_norm(graph, name, *x, norm) : *x;
        branch = (half ? feedforward_branch : attention_branch)(self, graph, branch);
        *x = xl_op_add(graph, *x, xl_op_dropout(graph, branch, self->dropout));
        if (!self->norm_first)
            *x = xl_add_norm(graph, name, *x, norm);
    }
    xl_end_block(graph, outer_block);
    return XL_OK;
}

const xl_layer_type xl_multihead_attention = {
    .component = {&xl_layer_kind, "MultiheadAttention",
                  .help = "Self-attention; in a Graph, also of [query, key, value]",
                  .size = sizeof(transformer), .options = attention_options, .settle = settle},
    .build = attend_to_self,
    .combine = attend,
};

const xl_layer_type xl_transformer_encoder_layer = {
    .component = {&xl_layer_kind, "TransformerEncoderLayer",
                  .help =
                      "Self-attention and a feed-forward network, each with a norm and a residual",
                  .size = sizeof(transformer), .options = encoder_options, .settle = settle},
    .build = build_encoder,
};
