// Llama, with the options, tensor names and initial values of Hugging Face's LlamaForCausalLM.
#include "worker/model/language_model.h"

typedef struct {
    xl_object object;
    int rope_type;
    double factor, low_freq_factor, high_freq_factor;
    int64_t original_max_position_embeddings;
} rope_scaling;

enum { LINEAR_SCALING, LLAMA3_SCALING };

static const xl_option scaling_options[] = {
    XL_CHOICE(rope_scaling, rope_type, "Slows every rotation, or only the slow ones",
              .words = XL_WORDS("linear", "llama3"), .required = true),
    XL_NUMBER(rope_scaling, factor, "By how much", .range = "[1, inf)", .required = true),
    XL_NUMBER(rope_scaling, low_freq_factor, "Fewer turns in the original context are slowed fully",
              .range = "(0, inf)", .fallback = "1"),
    XL_NUMBER(rope_scaling, high_freq_factor, "More turns in the original context are not slowed",
              .range = "(0, inf)", .fallback = "4"),
    XL_INTEGER(rope_scaling, original_max_position_embeddings, "The context of pretraining",
               .range = XL_POSITIVE, .fallback = "8192"),
    {0},
};

const xl_component xl_rope_scaling_section = {
    .name = "rope_scaling",
    .help = "Stretches Llama's rotations over a longer context",
    .size = sizeof(rope_scaling),
    .options = scaling_options};

typedef struct {
    xl_object object;
    int64_t vocab_size, hidden_size, intermediate_size, num_hidden_layers;
    int64_t num_attention_heads, num_key_value_heads, head_dim, max_position_embeddings,
        pad_token_id;
    int hidden_act;
    double initializer_range, rms_norm_eps, rope_theta, attention_dropout;
    const rope_scaling *rope_scaling;
    bool attention_bias, mlp_bias, tie_word_embeddings;
} llama;

static const xl_option options[] = {
    XL_INTEGER(llama, vocab_size, "Tokens that it knows", .range = XL_POSITIVE,
               .fallback = "32000"),
    XL_INTEGER(llama, hidden_size, "Features of each token", .range = XL_POSITIVE,
               .fallback = "4096"),
    XL_INTEGER(llama, intermediate_size, "Width of a block's gated layer", .range = XL_POSITIVE,
               .fallback = "11008"),
    XL_INTEGER(llama, num_hidden_layers, "Blocks", .range = "[1, 1000]", .fallback = "32"),
    XL_INTEGER(llama, num_attention_heads, "Query heads", .range = "[1, 65536]", .fallback = "32"),
    XL_INTEGER(llama, num_key_value_heads,
               "Key and value heads; as many as the query's if left out", .range = XL_POSITIVE),
    XL_INTEGER(llama, head_dim, "Features of a head; hidden_size / num_attention_heads if left out",
               .range = "[2, 16384]"),
    XL_CHOICE(llama, hidden_act, "Of the gate", .words = XL_ACTIVATION_WORDS, .fallback = "silu"),
    XL_INTEGER(llama, max_position_embeddings, "The longest sequence", .range = XL_POSITIVE,
               .fallback = "2048"),
    XL_NUMBER(llama, initializer_range, "Standard deviation of the initial weights",
              .range = XL_NOT_NEGATIVE, .fallback = "0.02"),
    XL_NUMBER(llama, rms_norm_eps, "Added to the mean square", .range = "(0, inf)",
              .fallback = "1e-6"),
    XL_NUMBER(llama, rope_theta, "Base of the rotations' periods", .range = "(0, inf)",
              .fallback = "10000"),
    XL_OBJECT(llama, rope_scaling, "Stretches the rotations", .section = &xl_rope_scaling_section),
    XL_FLAG(llama, attention_bias, "Attention's projections have biases", .fallback = "false"),
    XL_NUMBER(llama, attention_dropout, "Dropout of the attention weights", .range = "[0, 1)",
              .fallback = "0"),
    XL_FLAG(llama, mlp_bias, "The gated layer has biases", .fallback = "false"),
    XL_FLAG(llama, tie_word_embeddings, "The output layer uses the token table",
            .fallback = "false"),
    XL_INTEGER(llama, pad_token_id,
               "A token whose row starts as zeros, and gets no gradient as an input",
               .range = XL_NOT_NEGATIVE),
    {0},
};

static xl_status settle(void *layer, xl_arena *arena) {
    llama *self = layer;
    if (self->num_key_value_heads == XL_UNSET)
        self->num_key_value_heads = self->num_attention_heads;
    XL_TRY(xl_expect_divisor(self, "num_key_value_heads", self->num_key_value_heads,
                             self->num_attention_heads));
    if (self->head_dim == XL_UNSET) {
        XL_TRY(xl_expect_divisor(self, "num_attention_heads", self->num_attention_heads,
                                 self->hidden_size));
        self->head_dim = self->hidden_size / self->num_attention_heads;
    }
    if (self->head_dim % 2)
        return xl_fail_option(self, "head_dim", "must be even, since features rotate in pairs");
    if (self->pad_token_id >= self->vocab_size)
        return xl_fail_option(self, "pad_token_id", "must be below vocab_size");
    if (self->rope_scaling &&
        self->rope_scaling->high_freq_factor <= self->rope_scaling->low_freq_factor)
        return xl_fail_option(self->rope_scaling, "high_freq_factor",
                              "must be above low_freq_factor");
    return XL_OK;
}

static double scaled_frequency(const rope_scaling *scaling, double frequency) {
    if (!scaling)
        return frequency;
    const double turns = frequency * (double)scaling->original_max_position_embeddings / (2 * M_PI);
    const double between =
        (turns - scaling->low_freq_factor) / (scaling->high_freq_factor - scaling->low_freq_factor);
    const double kept = scaling->rope_type == LLAMA3_SCALING ? fmin(fmax(between, 0), 1) : 0;
    return frequency * (kept + (1 - kept) / scaling->factor);
}

static xl_tensor *normalise(const llama *self, xl_graph *graph, const char *name, xl_tensor *x) {
    return xl_add_norm(graph, name, x, (xl_norm_layer){1, self->rms_norm_eps, .with_weight = true});
}

static xl_tensor *project(const llama *self, xl_graph *graph, const char *name, xl_tensor *x,
                          int64_t out_features, bool with_bias) {
    return xl_add_projection(
        graph, name, x,
        (xl_projection){out_features, with_bias, .weight.std = self->initializer_range});
}

static xl_tensor *attend(const llama *self, xl_graph *graph, xl_tensor *x,
                         const double *frequencies) {
    static const char *const names[] = {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"};
    xl_tensor *parts[3];
    for (int i = 0; i < 3; i++) {
        const int64_t heads = i == 0 ? self->num_attention_heads : self->num_key_value_heads;
        parts[i] = project(self, graph, names[i], x, heads * self->head_dim, self->attention_bias);
        if (i < 2)
            parts[i] = xl_op_rotate(graph, parts[i], self->head_dim, frequencies);
    }
    const xl_attention_settings settings = {.heads = self->num_attention_heads,
                                            .key_heads = self->num_key_value_heads,
                                            .causal = true,
                                            .dropout = self->attention_dropout};
    x = xl_op_attention(graph, parts[0], parts[1], parts[2], settings);
    return project(self, graph, "self_attn.o_proj", x, self->hidden_size, self->attention_bias);
}

static xl_tensor *add_block(const llama *self, xl_graph *graph, int index, xl_tensor *x,
                            const double *frequencies) {
    const xl_scope scope = xl_enter_scope(graph, xl_format(graph->arena, "layers.%d", index));
    const int outer_block = xl_begin_block(graph);
    x = xl_op_add(graph, x,
                  attend(self, graph, normalise(self, graph, "input_layernorm", x), frequencies));

    xl_tensor *normalised = normalise(self, graph, "post_attention_layernorm", x);
    xl_tensor *gate =
        project(self, graph, "mlp.gate_proj", normalised, self->intermediate_size, self->mlp_bias);
    gate = xl_op_function(graph, gate, xl_named_activation(self->hidden_act), 0);
    xl_tensor *up =
        project(self, graph, "mlp.up_proj", normalised, self->intermediate_size, self->mlp_bias);
    xl_tensor *down = project(self, graph, "mlp.down_proj", xl_op_multiply(graph, gate, up),
                              self->hidden_size, self->mlp_bias);
    x = xl_op_add(graph, x, down);
    xl_end_block(graph, outer_block);
    xl_leave_listed_scope(graph, scope, "LlamaBlock", x);
    return x;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    static const char *const tables[] = {"*.rotary_emb.inv_freq", NULL};
    const llama *self = layer;
    XL_TRY(xl_expect_tokens(self, graph, self->vocab_size, "max_position_embeddings",
                            self->max_position_embeddings, x));
    graph->variables->optional_prefix = "model.";
    graph->variables->ignored_globs = tables;
    double *frequencies = XL_NEW_ARRAY(graph->arena, double, self->head_dim / 2);
    for (int64_t i = 0; i < self->head_dim / 2; i++)
        frequencies[i] = scaled_frequency(
            self->rope_scaling, pow(self->rope_theta, -2 * (double)i / (double)self->head_dim));

    const xl_scope body = xl_enter_scope(graph, "model");
    const int64_t padding = xl_max(self->pad_token_id, -1);
    xl_scope scope = xl_enter_scope(graph, "embed_tokens");
    xl_tensor *tokens = xl_declare_table(
        graph, "", self->vocab_size, self->hidden_size,
        (xl_initial_values){.std = self->initializer_range, .zero_row = padding + 1});
    xl_tensor *hidden = xl_op_embedding(graph, *x, tokens, padding);
    xl_leave_listed_scope(graph, scope, "Embedding", hidden);
    for (int i = 0; i < self->num_hidden_layers; i++)
        hidden = add_block(self, graph, i, hidden, frequencies);
    scope = xl_enter_scope(graph, "norm");
    hidden = normalise(self, graph, "", hidden);
    xl_leave_listed_scope(graph, scope, "RMSNorm", hidden);
    xl_leave_scope(graph, body);
    *x = xl_add_language_head(graph, hidden, tokens, self->tie_word_embeddings,
                              self->initializer_range);
    return XL_OK;
}

const xl_layer_type xl_llama = {
    .component = {&xl_layer_kind, "Llama", "LlamaForCausalLM",
                  .help = "Meta's language model, as in Hugging Face's transformers",
                  .size = sizeof(llama), .options = options, .settle = settle},
    .build = build,
    .takes_ids = true,
    .decodes_with_cache = true,
};
