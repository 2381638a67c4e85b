// GPT2, with the options, tensor names and initial values of Hugging Face's GPT2LMHeadModel.
#include "worker/model/language_model.h"

typedef struct {
    xl_object object;
    int64_t vocab_size, n_positions, n_embd, n_layer, n_head, n_inner;
    int activation_function;
    double resid_pdrop, embd_pdrop, attn_pdrop, layer_norm_epsilon, initializer_range;
    bool tie_word_embeddings;
} gpt2;

static const xl_option options[] = {
    XL_INTEGER(gpt2, vocab_size, "Tokens that it knows", .range = XL_POSITIVE, .fallback = "50257"),
    XL_INTEGER(gpt2, n_positions, "The longest sequence", .range = XL_POSITIVE, .fallback = "1024"),
    XL_INTEGER(gpt2, n_embd, "Features of each token", .range = XL_POSITIVE, .fallback = "768"),
    XL_INTEGER(gpt2, n_layer, "Blocks", .range = "[1, 1000]", .fallback = "12"),
    XL_INTEGER(gpt2, n_head, "Attention heads", .range = XL_POSITIVE, .fallback = "12"),
    XL_INTEGER(gpt2, n_inner, "Width of a block's hidden layer; 4 x n_embd if left out",
               .range = XL_POSITIVE),
    XL_CHOICE(gpt2, activation_function, "Of the hidden layer", .words = XL_ACTIVATION_WORDS,
              .fallback = "gelu_new"),
    XL_NUMBER(gpt2, resid_pdrop, "Dropout of each branch", .range = "[0, 1)", .fallback = "0"),
    XL_NUMBER(gpt2, embd_pdrop, "Dropout of the embeddings", .range = "[0, 1)", .fallback = "0"),
    XL_NUMBER(gpt2, attn_pdrop, "Dropout of the attention weights", .range = "[0, 1)",
              .fallback = "0"),
    XL_NUMBER(gpt2, layer_norm_epsilon, "Added to the variance", .range = "(0, inf)",
              .fallback = "1e-5"),
    XL_NUMBER(gpt2, initializer_range, "Standard deviation of the initial weights",
              .range = XL_NOT_NEGATIVE, .fallback = "0.02"),
    XL_FLAG(gpt2, tie_word_embeddings, "The output layer uses the token table", .fallback = "true"),
    {0},
};

static xl_tensor *normalise(const gpt2 *self, xl_graph *graph, const char *name, xl_tensor *x) {
    return xl_add_norm(graph, name, x,
                       (xl_norm_layer){1, self->layer_norm_epsilon, .centred = true,
                                       .with_weight = true, .with_bias = true});
}

static xl_tensor *project(xl_graph *graph, const char *name, xl_tensor *x, int64_t out_features,
                          double std) {
    return xl_add_projection(
        graph, name, x,
        (xl_projection){out_features, .with_bias = true, .transposed = true, .weight.std = std});
}

// Branches start smaller the more of them add up.
static xl_tensor *join_branch(const gpt2 *self, xl_graph *graph, const char *name, xl_tensor *x,
                              xl_tensor *branch) {
    branch = project(graph, name, branch, self->n_embd,
                     self->initializer_range / sqrt(2 * (double)self->n_layer));
    return xl_op_add(graph, x, xl_op_dropout(graph, branch, self->resid_pdrop));
}

static xl_tensor *add_block(const gpt2 *self, xl_graph *graph, int index, xl_tensor *x) {
    const xl_scope scope = xl_enter_scope(graph, xl_format(graph->arena, "h.%d", index));
    const int outer_block = xl_begin_block(graph);
    const double std = self->initializer_range;
    xl_tensor *branch =
        project(graph, "attn.c_attn", normalise(self, graph, "ln_1", x), 3 * self->n_embd, std);
    branch = xl_op_attention(graph, branch, NULL, NULL,
                             (xl_attention_settings){.heads = self->n_head,
                                                     .key_heads = self->n_head,
                                                     .causal = true,
                                                     .dropout = self->attn_pdrop});
    x = join_branch(self, graph, "attn.c_proj", x, branch);

    const int64_t inner = self->n_inner == XL_UNSET ? 4 * self->n_embd : self->n_inner;
    branch = project(graph, "mlp.c_fc", normalise(self, graph, "ln_2", x), inner, std);
    branch = xl_op_function(graph, branch, xl_named_activation(self->activation_function), 0);
    x = join_branch(self, graph, "mlp.c_proj", x, branch);
    xl_end_block(graph, outer_block);
    xl_leave_listed_scope(graph, scope, "GPT2Block", x);
    return x;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    static const char *const masks[] = {"*.attn.bias", "*.attn.masked_bias", NULL};
    const gpt2 *self = layer;
    XL_TRY(xl_expect_divisor(self, "n_head", self->n_head, self->n_embd));
    XL_TRY(xl_expect_tokens(self, graph, self->vocab_size, "n_positions", self->n_positions, x));
    graph->variables->optional_prefix = "transformer.";
    graph->variables->ignored_globs = masks;

    const xl_scope body = xl_enter_scope(graph, "transformer");
    const xl_initial_values initial = {.std = self->initializer_range};
    xl_scope scope = xl_enter_scope(graph, "wte");
    xl_tensor *tokens = xl_declare_table(graph, "", self->vocab_size, self->n_embd, initial);
    xl_tensor *hidden = xl_op_embedding(graph, *x, tokens, -1);
    xl_leave_listed_scope(graph, scope, "Embedding", hidden);
    scope = xl_enter_scope(graph, "wpe");
    xl_tensor *places = xl_declare_table(graph, "", self->n_positions, self->n_embd, initial);
    places = xl_op_embedding(graph, xl_op_positions(graph, (*x)->shape.size[1]), places, -1);
    hidden = xl_op_dropout(graph, xl_op_add(graph, hidden, places), self->embd_pdrop);
    xl_leave_listed_scope(graph, scope, "Embedding", hidden);

    for (int i = 0; i < self->n_layer; i++)
        hidden = add_block(self, graph, i, hidden);
    scope = xl_enter_scope(graph, "ln_f");
    hidden = normalise(self, graph, "", hidden);
    xl_leave_listed_scope(graph, scope, "LayerNorm", hidden);
    xl_leave_scope(graph, body);
    *x = xl_add_language_head(graph, hidden, tokens, self->tie_word_embeddings,
                              self->initializer_range);
    return XL_OK;
}

const xl_layer_type xl_gpt2 = {
    .component = {&xl_layer_kind, "GPT2", "GPT2LMHeadModel",
                  .help = "OpenAI's language model, as in Hugging Face's transformers",
                  .size = sizeof(gpt2), .options = options},
    .build = build,
    .takes_ids = true,
    .decodes_with_cache = true,
};
