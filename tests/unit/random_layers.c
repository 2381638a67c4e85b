// The patterns of the layers, and how they are filled in.
//
//   <a|b>  one of these      #  a size      ^  a dimension       ~  an order of the dimensions
//   @      any layer         %  the input's channels             $  its last size
//
// Norms have a large eps: over two or three values a small one magnifies rounding past any bound.
#include "tests/unit/random_layers.h"

// clang-format off
#define OF(name, options) "{_target_: " #name ", " options "}"
#define IN_A_ROW(layers) OF(Sequential, "layers: [" layers "]")
#define FLAG "<true|true|false>"
#define EPS "<0.3|1>"
#define ACTIVATION "<relu|gelu|gelu_new|silu>"
#define CONVOLUTION(kernel) \
    "out_channels: <#|%>, kernel_size: " kernel ", bias: " FLAG ", groups: <1|1|1|2|%>, dilation: <1|1|2>"
#define PADDING \
    ", <padding: same|padding: 1|padding: <0|1|2>, stride: <1|2|3>>, " \
    "padding_mode: <zeros|zeros|zeros|reflect|replicate|circular>"
#define WINDOW "kernel_size: [<2|3>, <2|3>], stride: <null|null|1|2|[3, 1]>, padding: <0|0|1>, " \
               "ceil_mode: <false|true>"
#define NORM "eps: " EPS ", affine: " FLAG
#define BATCH_NORM \
    "{_target_: BatchNorm<1|2>d, " NORM ", track_running_stats: " FLAG ", momentum: <0.1|null>}"
#define LINEAR(outputs) OF(Linear, "out_features: " outputs ", bias: " FLAG)
#define CONV2D OF(Conv2d, CONVOLUTION("<1|3|[<1|2|3>, <1|2|5>]>") PADDING)
#define MAX_POOL OF(MaxPool2d, WINDOW)
#define ATTENTION "bias: " FLAG ", is_causal: <false|true>, dropout: <0|0.2>"

static const char *const layers[] = {
    LINEAR("<#|$>"),
    LINEAR("<#|#|#|1003>"),
    OF(Conv1d, CONVOLUTION("<1|2|3>") PADDING),
    CONV2D,
    OF(Conv3d, CONVOLUTION("[<1|2>, <1|3>, <1|2>]") PADDING),
    OF(ConvTranspose2d, CONVOLUTION("<1|2|3>") ", stride: <1|2>, padding: <0|1>, output_padding: <0|1>"),
    MAX_POOL,
    OF(MaxPool2d, "kernel_size: 2, stride: <1|2>, dilation: [<1|2>, <1|2>]"),
    OF(AvgPool2d, WINDOW ", count_include_pad: " FLAG),
    OF(AdaptiveAvgPool2d, "output_size: <1|[#, #]>"),
    OF(Upsample, "<size: #|scale_factor: <0.6|1.5|2>>, mode: <nearest|linear|bilinear|trilinear|bicubic>"),
    BATCH_NORM,
    OF(GroupNorm, NORM ", num_groups: <1|2|%>, bias: " FLAG),
    OF(LayerNorm, "eps: " EPS ", bias: " FLAG ", elementwise_affine: " FLAG "<||, normalized_shape: [%, $]>"),
    OF(RMSNorm, "eps: " EPS ", elementwise_affine: " FLAG),
    "ReLU",
    "<Tanh|Sigmoid|SiLU|Identity|" OF(LeakyReLU, "negative_slope: 0.3") ">",
    OF(GELU, "approximate: <none|tanh>"),
    OF(Dropout, "p: 0.3"),
    OF(Softmax, "dim: ^"),
    "Gain",
    OF(Parameter, "shape: <[$]|[1]|[%, 1]|[%, 1, 1]|[#, $]>, std: 0.5"),
    OF(Flatten, "start_dim: <1|1|^>, end_dim: <-1|^>"),
    OF(Reshape, "shape: <[<#|%|$>, -1]|[-1, <#|%|$>]|[<#|%>, -1, <#|$>]|[%, <1|2>, -1, $]>"),
    OF(Permute, "dims: [~]"),
    OF(Slice, "dim: ^, start: <0|1|-2>, stop: <null|-1|3>, step: <1|1|2>"),
    OF(Mean, "dim: <^|[^, ^]>, keepdim: " FLAG),
    OF(MultiheadAttention, "num_heads: <1|2|3>, " ATTENTION),
    OF(TransformerEncoderLayer, "nhead: <1|2|3>, dim_feedforward: #, layer_norm_eps: " EPS
       ", norm_first: <false|true>, activation: " ACTIVATION ", " ATTENTION),
    OF(ViT, "patch_size: <1|2|3>, num_layers: 1, num_heads: 2, hidden_dim: 16, mlp_dim: #, "
       "num_classes: #, dropout: <0|0.2>"),
    IN_A_ROW("@, @"),
    OF(Residual, "layers: [@<|, @|, @, @>]<||, shortcut: @>"),
    OF(Repeat, "times: <1|2|3>, shared: <false|true>, layers: [@<|, @>]"),
    OF(Twice, "layer: @"),
    // Runs that fuse, which single draws would seldom make.
    IN_A_ROW("<" CONV2D "|" LINEAR("#") "|" OF(GroupNorm, NORM ", num_groups: 1") ">, <ReLU|ReLU|GELU>"),
    IN_A_ROW(BATCH_NORM ", <ReLU|" MAX_POOL "|ReLU, " MAX_POOL "|" MAX_POOL ", ReLU>"),
    IN_A_ROW(OF(Residual, "layers: [<|@, ><" BATCH_NORM "|" LINEAR("$") ">]") "<|, ReLU>"),
};

static const char *const joins[] = {
    "Add", "Add", "Multiply", "Subtract", OF(Concatenate, "dim: ^"),
    OF(MultiheadAttention, "num_heads: <1|2>, " ATTENTION),
};

#define LANGUAGE_MODEL "vocab_size: <7|11|1003>, initializer_range: 0.3, tie_word_embeddings: " FLAG
static const char *const embeddings[] = {
    OF(Embedding, "num_embeddings: <7|11|1003>, embedding_dim: #"),
    OF(Embedding, "num_embeddings: 7, embedding_dim: <4|6>"),
    OF(GPT2, LANGUAGE_MODEL ", n_positions: <$|79>, n_embd: 6, n_layer: <1|2>, n_head: <1|3>, "
       "n_inner: #, layer_norm_epsilon: " EPS ", resid_pdrop: <0|0.2>, attn_pdrop: <0|0.2>"),
    OF(Llama, LANGUAGE_MODEL ", hidden_size: #, intermediate_size: #, num_hidden_layers: 1, "
       "num_attention_heads: <2|4>, num_key_value_heads: <1|2>, head_dim: <2|6>, "
       "rms_norm_eps: " EPS ", mlp_bias: " FLAG ", attention_bias: " FLAG),
};
// clang-format on

int roll(random_dice *self, int64_t count) {
    enum { STREAM = 1 << 22 };
    return (int)(uniform(self->seed, STREAM, self->throws++) * (double)count);
}

int64_t draw_size(random_dice *self) {
    static const int64_t small[] = {1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 17};
    static const int64_t large[] = {16, 18, 19, 33, 67};
    return self->large && roll(self, 2) ? large[roll(self, XL_COUNT_OF(large))]
                                        : small[roll(self, XL_COUNT_OF(small))];
}

const char *draw_pattern(random_dice *self, bool joins_inputs, bool embeds) {
    if (embeds)
        return embeddings[roll(self, XL_COUNT_OF(embeddings))];
    return joins_inputs ? joins[roll(self, XL_COUNT_OF(joins))]
                        : layers[roll(self, XL_COUNT_OF(layers))];
}

// `*at` is just past a '<', and moves past its '>'.
static const char *choose(random_dice *self, const char **at) {
    XL_LIST(const char *) choices = {0};
    const char *start = *at;
    for (int depth = 0; depth >= 0; (*at)++) {
        if (depth == 0 && strchr("|>", **at)) {
            XL_PUSH(test_arena, choices, xl_format(test_arena, "%.*s", (int)(*at - start), start));
            start = *at + 1;
        }
        depth += (**at == '<') - (**at == '>');
    }
    return choices.items[roll(self, choices.count)];
}

static const char *draw_order(random_dice *self, int rank) {
    char order[3 * XL_MAX_RANK] = "0";
    for (int64_t i = 1; i < rank; i++) {
        const int64_t place = 1 + roll(self, i);
        order[2 * i - 1] = ',';
        order[2 * i] = order[2 * place];
        order[2 * place] = (char)('0' + i);
    }
    return xl_format(test_arena, "%s", order);
}

static const char *number(int64_t value) {
    return xl_format(test_arena, "%d", (int)value);
}

static const char *fill_in(random_dice *self, const char **at, xl_shape input) {
    switch (*(*at)++) {
    case '<':
        return draw_layer(self, choose(self, at), input);
    case '@':
        return draw_layer(self, draw_pattern(self, false, false), input);
    case '#':
        return number(draw_size(self));
    case '^':
        return number(1 + roll(self, input.rank - 1));
    case '%':
        return number(input.size[1]);
    case '$':
        return number(input.size[input.rank - 1]);
    default:
        return draw_order(self, input.rank);
    }
}

const char *draw_layer(random_dice *self, const char *pattern, xl_shape input) {
    const int plain = (int)strcspn(pattern, "<@#^%$~");
    const char *rest = pattern + plain;
    if (!*rest)
        return pattern;
    const char *filled = fill_in(self, &rest, input);
    return xl_format(test_arena, "%.*s%s%s", plain, pattern, filled, draw_layer(self, rest, input));
}
