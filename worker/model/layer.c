// What all layers share: naming, the summary, and shape errors.
#include "worker/model/layer.h"

#include <inttypes.h>

const xl_kind xl_layer_kind = {"layer"};

// Kernels index pixels, and a sample's elements, with 31 bits.
static xl_status check_output_size(const xl_object *layer, xl_shape shape) {
    const int64_t pixels = xl_elements(shape) / (shape.rank > 1 ? shape.size[1] : 1);
    if (xl_elements_from(shape, 1) <= INT32_MAX && pixels <= INT32_MAX)
        return XL_OK;
    return xl_fail_option(layer, NULL,
                          "the output %s is too large: one sample's elements, and one pass's "
                          "pixels, must stay below 2^31",
                          xl_shape_text(shape).text);
}

xl_status xl_build_layer(const xl_object *layer, const char *name, xl_graph *graph, xl_tensor **x) {
    const char *outer_scope = graph->scope;
    const char *scope = *name ? xl_join_path(graph->arena, outer_scope, name) : outer_scope;
    const int earlier_records = graph->layers.count;
    const int64_t earlier_parameters = xl_count_parameters(graph->variables);
    const xl_layer_type *type = (const xl_layer_type *)layer->component;
    if ((*x)->dtype == XL_I32 && !type->takes_ids)
        return xl_fail_option(layer, NULL,
                              "%s cannot take token numbers: put an Embedding before it",
                              layer->component->name);
    graph->scope = scope;
    XL_TRY(type->build(layer, graph, x));
    graph->scope = outer_scope;
    if (graph->layers.count == earlier_records) // containers are listed by their contents
        XL_PUSH(graph->arena, graph->layers,
                {scope, layer->component->name, xl_sample_shape((*x)->shape),
                 xl_count_parameters(graph->variables) - earlier_parameters});
    return check_output_size(layer, (*x)->shape);
}

xl_status xl_expect_rank(const void *layer, const xl_tensor *x, int lowest, int highest,
                         const char *layout) {
    if (x->shape.rank >= lowest && x->shape.rank <= highest)
        return XL_OK;
    return xl_fail_option(layer, NULL,
                          "%s takes samples of shape %s, but gets %s: change the layer before it, "
                          "or the data's shape",
                          ((const xl_object *)layer)->component->name, layout,
                          xl_shape_text(xl_sample_shape(x->shape)).text);
}

xl_status xl_expect_size(const void *layer, const char *option, int64_t given, int64_t actual) {
    if (given == XL_UNSET || given == actual)
        return XL_OK;
    return xl_fail_option(layer, option,
                          "is %" PRId64 ", but the input has %" PRId64
                          ": correct it, or leave it out to have it inferred",
                          given, actual);
}

xl_weight_and_bias xl_declare_weight_and_bias(xl_graph *graph, xl_shape shape, int64_t interleave,
                                              bool with_bias) {
    const double bound = 1 / sqrt((double)xl_elements_from(shape, 1));
    xl_variable variable = {
        .name = "weight", .shape = shape, .interleave = interleave, .initial = {-bound, bound}};
    xl_weight_and_bias declared = {.weight = xl_graph_variable(graph, variable)};
    variable = (xl_variable){
        .name = "bias", .shape = XL_SHAPE(shape.size[0]), .initial = variable.initial};
    declared.bias = with_bias ? xl_graph_variable(graph, variable) : NULL;
    return declared;
}
