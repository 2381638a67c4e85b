// ViT, with the options, tensor names and initial values of torchvision's VisionTransformer.
#include "worker/model/blocks.h"
#include "worker/model/convolution.h"

typedef struct {
    xl_object object;
    int64_t image_size, patch_size, num_layers, num_heads, hidden_dim, mlp_dim;
    double dropout, attention_dropout;
    int64_t num_classes, representation_size;
} vit;

static const xl_option options[] = {
    XL_INTEGER(vit, image_size, "Inferred; checked if given", .range = XL_POSITIVE,
               .neutral = true),
    XL_INTEGER(vit, patch_size, "Side of the square that becomes one token", .range = XL_POSITIVE,
               .required = true),
    XL_INTEGER(vit, num_layers, "Blocks", .range = "[1, 1000]", .required = true),
    XL_INTEGER(vit, num_heads, "Attention heads", .range = XL_POSITIVE, .required = true),
    XL_INTEGER(vit, hidden_dim, "Features of each token", .range = XL_POSITIVE, .required = true),
    XL_INTEGER(vit, mlp_dim, "Width of a block's hidden layer", .range = XL_POSITIVE,
               .required = true),
    XL_NUMBER(vit, dropout, "Of the tokens, the hidden layers and each branch", .range = "[0, 1)",
              .fallback = "0"),
    XL_NUMBER(vit, attention_dropout, "Of the attention weights", .range = "[0, 1)",
              .fallback = "0"),
    XL_INTEGER(vit, num_classes, "Outputs; inferred from the labels if left out",
               .range = XL_POSITIVE),
    XL_INTEGER(vit, representation_size, "Adds a tanh layer of this width before the head",
               .range = XL_POSITIVE),
    {0},
};

static xl_initial_values truncated_for(int64_t fan_in) {
    return (xl_initial_values){-2, 2, 1 / sqrt((double)fan_in)};
}

static xl_tensor *normalise(xl_graph *graph, const char *name, xl_tensor *x) {
    return xl_add_norm(
        graph, name, x,
        (xl_norm_layer){1, 1e-6, .centred = true, .with_weight = true, .with_bias = true});
}

// The class token and the patches: [batch, 1 + patches, hidden].
static xl_tensor *add_tokens(const vit *self, xl_graph *graph, xl_tensor *x) {
    const int64_t batch = x->shape.size[0];
    const int64_t patch = self->patch_size;
    xl_scope scope = xl_enter_scope(graph, "conv_proj");
    x = xl_add_conv2d(
        graph, "", x,
        (xl_conv2d_settings){self->hidden_dim, patch, .stride = patch, .bias = true,
                             .initial = truncated_for(x->shape.size[1] * patch * patch)});
    x = xl_op_reshape(graph, x, XL_SHAPE(batch, self->hidden_dim, xl_elements_from(x->shape, 2)));
    x = xl_op_permute(graph, x, (int[]){0, 2, 1});
    xl_leave_listed_scope(graph, scope, "Conv2d", x);

    scope = xl_enter_scope(graph, "");
    xl_tensor *token = xl_graph_variable(
        graph, (xl_variable){.name = "class_token", .shape = XL_SHAPE(1, 1, self->hidden_dim)});
    x = xl_op_concatenate(graph, xl_op_expand(graph, token, XL_SHAPE(batch, 1, self->hidden_dim)),
                          x, 1);
    const xl_variable places = {.name = "encoder.pos_embedding",
                                .shape = XL_SHAPE(1, x->shape.size[1], self->hidden_dim),
                                .initial.std = 0.02};
    x = xl_op_dropout(graph, xl_op_add(graph, x, xl_graph_variable(graph, places)), self->dropout);
    xl_leave_listed_scope(graph, scope, "Positions", x);
    return x;
}

static xl_tensor *project(xl_graph *graph, const char *name, xl_tensor *x, int64_t out_features) {
    return xl_add_projection(
        graph, name, x,
        (xl_projection){out_features, .with_bias = true,
                        .weight = xl_xavier_uniform(x->shape.size[2], out_features),
                        .bias.std = 1e-6});
}

static xl_tensor *add_block(const vit *self, xl_graph *graph, int index, xl_tensor *x) {
    const xl_scope scope =
        xl_enter_scope(graph, xl_format(graph->arena, "encoder.layers.encoder_layer_%d", index));
    const int outer_block = xl_begin_block(graph);
    xl_tensor *branch = normalise(graph, "ln_1", x);
    branch = xl_add_multihead_attention(
        graph, "self_attention", (xl_tensor *[]){branch, branch, branch},
        (xl_attention_settings){.heads = self->num_heads, .dropout = self->attention_dropout},
        true);
    x = xl_op_add(graph, x, xl_op_dropout(graph, branch, self->dropout));

    branch = project(graph, "mlp.0", normalise(graph, "ln_2", x), self->mlp_dim);
    branch =
        xl_op_dropout(graph, xl_op_function(graph, branch, XL_FUNCTION_gelu, 0), self->dropout);
    branch = project(graph, "mlp.3", branch, self->hidden_dim);
    x = xl_op_add(graph, x, xl_op_dropout(graph, branch, self->dropout));
    xl_end_block(graph, outer_block);
    xl_leave_listed_scope(graph, scope, "EncoderBlock", x);
    return x;
}

// Only the class token is read, so only it needs the last norm.
static xl_tensor *add_head(const vit *self, xl_graph *graph, xl_tensor *x) {
    xl_scope scope = xl_enter_scope(graph, "encoder.ln");
    x = xl_op_reshape(graph, xl_op_slice(graph, x, 1, 0, 1, 1),
                      XL_SHAPE(x->shape.size[0], self->hidden_dim));
    x = normalise(graph, "", x);
    xl_leave_listed_scope(graph, scope, "LayerNorm", x);
    scope = xl_enter_scope(graph, "heads");
    if (self->representation_size != XL_UNSET) {
        x = xl_add_projection(graph, "pre_logits", x,
                              (xl_projection){self->representation_size, .with_bias = true,
                                              .weight = truncated_for(self->hidden_dim)});
        x = xl_op_function(graph, x, XL_FUNCTION_tanh, 0);
    }
    x = xl_add_projection(graph, "head", x, (xl_projection){self->num_classes, .with_bias = true});
    xl_leave_listed_scope(graph, scope, "Linear", x);
    return x;
}

static xl_status build(const void *layer, xl_graph *graph, xl_tensor **x) {
    const vit *self = layer;
    XL_TRY(xl_expect_rank(self, *x, 4, 4, "[channels, height, width]"));
    for (int axis = 2; axis < 4; axis++) {
        XL_TRY(xl_expect_size(self, "image_size", self->image_size, (*x)->shape.size[axis]));
        XL_TRY(xl_expect_divisor(self, "patch_size", self->patch_size, (*x)->shape.size[axis]));
    }
    XL_TRY(xl_expect_divisor(self, "num_heads", self->num_heads, self->hidden_dim));
    XL_TRY(xl_infer_classes(self, graph, &self->num_classes));
    *x = add_tokens(self, graph, *x);
    for (int i = 0; i < self->num_layers; i++)
        *x = add_block(self, graph, i, *x);
    *x = add_head(self, graph, *x);
    return XL_OK;
}

const xl_layer_type xl_vit = {
    .component = {&xl_layer_kind, "ViT", "VisionTransformer",
                  .help = "The vision transformer, as in torchvision", .size = sizeof(vit),
                  .options = options},
    .build = build,
};
