// Projections, norms, tables and attention, with the variables that they own.
#include "worker/model/blocks.h"

#include <inttypes.h>

xl_initial_values xl_default_uniform(int64_t fan_in) {
    const double bound = 1 / sqrt((double)fan_in);
    return (xl_initial_values){-bound, bound};
}

xl_initial_values xl_xavier_uniform(int64_t fan_in, int64_t fan_out) {
    const double bound = sqrt(6 / (double)(fan_in + fan_out));
    return (xl_initial_values){-bound, bound};
}

static int64_t width_of(const xl_tensor *x) {
    return x->shape.size[x->shape.rank - 1];
}

static xl_tensor *declare(xl_graph *graph, const char *name, xl_shape shape,
                          xl_initial_values initial, bool may_pad) {
    return xl_graph_variable(
        graph, (xl_variable){.name = name, .shape = shape, .initial = initial, .may_pad = may_pad});
}

xl_tensor *xl_add_projection(xl_graph *graph, const char *name, xl_tensor *x,
                             xl_projection projection) {
    const xl_scope scope = xl_enter_scope(graph, name);
    const int64_t out = projection.out_features;
    const bool transposed = projection.transposed;
    xl_tensor *weight = declare(
        graph, "weight", transposed ? XL_SHAPE(width_of(x), out) : XL_SHAPE(out, width_of(x)),
        projection.weight, !transposed);
    xl_tensor *bias = projection.with_bias
                          ? declare(graph, "bias", XL_SHAPE(out), projection.bias, !transposed)
                          : NULL;
    x = (transposed ? xl_op_linear_transposed : xl_op_linear)(graph, x, weight, bias);
    xl_leave_typed_scope(graph, scope, "Linear");
    return x;
}

xl_tensor *xl_add_norm(xl_graph *graph, const char *name, xl_tensor *x, xl_norm_layer norm) {
    const xl_scope scope = xl_enter_scope(graph, name);
    xl_shape shape = x->shape;
    while (shape.rank > norm.dimensions)
        shape = xl_sample_shape(shape);
    xl_layer_norm_settings settings = {
        .width = xl_elements(shape), .epsilon = norm.epsilon, .centred = norm.centred};
    if (norm.with_weight)
        settings.weight = declare(graph, "weight", shape, (xl_initial_values){1, 1}, false);
    if (norm.with_bias)
        settings.bias = declare(graph, "bias", shape, (xl_initial_values){0}, false);
    x = xl_op_layer_norm(graph, x, settings);
    xl_leave_typed_scope(graph, scope, norm.centred ? "LayerNorm" : "RMSNorm");
    return x;
}

xl_tensor *xl_declare_table(xl_graph *graph, const char *name, int64_t entries, int64_t width,
                            xl_initial_values initial) {
    const xl_scope scope = xl_enter_scope(graph, name);
    xl_tensor *table = declare(graph, "weight", XL_SHAPE(entries, width), initial, true);
    xl_leave_scope(graph, scope);
    return table;
}

xl_status xl_expect_ids(const void *layer, const char *option, int64_t entries, xl_tensor **x) {
    xl_tensor *ids = (*x)->ids;
    if (!ids)
        return xl_fail_option(layer, NULL,
                              "%s takes token numbers: put it first, on a token dataset or on "
                              "integer inputs that are not negative and have no transform",
                              ((const xl_object *)layer)->component->name);
    if (!ids->largest_id_in) // not known yet, so the loader holds each sample to it
        ids->largest_id = xl_min(ids->largest_id, entries - 1);
    if (ids->largest_id >= entries)
        return xl_fail_option(layer, option,
                              "is %" PRId64 ", but %s holds token %" PRId64
                              ": raise it, or use the data's own tokenizer",
                              entries, ids->largest_id_in, ids->largest_id);
    *x = ids;
    return XL_OK;
}

xl_status xl_expect_divisor(const void *layer, const char *option, int64_t divisor, int64_t width) {
    if (width % divisor == 0)
        return XL_OK;
    return xl_fail_option(layer, option,
                          "%" PRId64 " does not divide %" PRId64 ": choose a number that does",
                          divisor, width);
}

xl_tensor *xl_add_multihead_attention(xl_graph *graph, const char *name, xl_tensor *const *inputs,
                                      xl_attention_settings settings, bool with_bias) {
    const xl_scope scope = xl_enter_scope(graph, name);
    const int64_t width = width_of(inputs[0]);
    xl_tensor *weight = declare(graph, "in_proj_weight", XL_SHAPE(3 * width, width),
                                xl_xavier_uniform(width, 3 * width), false);
    xl_tensor *bias = with_bias ? declare(graph, "in_proj_bias", XL_SHAPE(3 * width),
                                          (xl_initial_values){0}, false)
                                : NULL;
    xl_tensor *parts[3] = {xl_op_linear(graph, inputs[0], weight, bias)};
    if (inputs[1] != inputs[0] || inputs[2] != inputs[0]) {
        xl_tensor *all = parts[0];
        for (int i = 0; i < 3; i++) {
            if (i > 0 && inputs[i] != inputs[i - 1])
                all = xl_op_linear(graph, inputs[i], weight, bias);
            parts[i] = xl_op_slice(graph, all, 2, i * width, width, 1);
        }
    }
    settings.key_heads = settings.heads;
    xl_tensor *mixed = xl_op_attention(graph, parts[0], parts[1], parts[2], settings);
    mixed =
        xl_add_projection(graph, "out_proj", mixed,
                          (xl_projection){width, with_bias, .weight = xl_default_uniform(width)});
    xl_leave_typed_scope(graph, scope, "MultiheadAttention");
    return mixed;
}

xl_function xl_named_activation(int word) {
    static const xl_function functions[] = {XL_FUNCTION_relu, XL_FUNCTION_gelu,
                                            XL_FUNCTION_gelu_tanh, XL_FUNCTION_silu};
    return functions[word];
}
