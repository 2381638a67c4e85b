// What all layers share: naming, the summary, and shape errors.
#include "worker/model/layer.h"

#include <inttypes.h>

const xl_kind xl_layer_kind = {"layer"};

enum { MAX_OPS = 20000 };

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

xl_scope xl_enter_scope(xl_graph *graph, const char *name) {
    const xl_scope scope = {graph->scope, graph->layers.count,
                            xl_count_parameters(graph->variables), graph->variables->all.count};
    if (*name)
        graph->scope = xl_join_path(graph->arena, scope.outer, name);
    return scope;
}

void xl_leave_scope(xl_graph *graph, xl_scope scope) {
    graph->scope = scope.outer;
}

void xl_leave_typed_scope(xl_graph *graph, xl_scope scope, const char *type) {
    for (int i = scope.earlier_variables; i < graph->variables->all.count; i++)
        if (!graph->variables->all.items[i]->layer_type)
            graph->variables->all.items[i]->layer_type = type;
    xl_leave_scope(graph, scope);
}

void xl_leave_listed_scope(xl_graph *graph, xl_scope scope, const char *type,
                           const xl_tensor *output) {
    if (graph->layers.count == scope.earlier_records)
        XL_PUSH(graph->arena, graph->layers,
                {graph->scope, type, xl_sample_shape(output->shape),
                 xl_count_parameters(graph->variables) - scope.earlier_parameters});
    xl_leave_typed_scope(graph, scope, type);
}

static xl_status check_inputs(const xl_object *layer, xl_tensor *const *inputs, int count) {
    const xl_layer_type *type = (const xl_layer_type *)layer->component;
    const char *name = layer->component->name;
    if (count == 1 && !type->build)
        return xl_fail_option(
            layer, NULL, "%s joins tensors: use it in a Graph, with two or more `inputs`", name);
    if (count > 1 && !type->combine)
        return xl_fail_option(
            layer, NULL, "%s takes one input: join them first with Add, Multiply or Concatenate",
            name);
    for (int i = 0; i < count; i++)
        if (inputs[i]->dtype == XL_I32 && !type->takes_ids)
            return xl_fail_option(layer, NULL,
                                  "%s cannot take token numbers: put an Embedding before it", name);
    return XL_OK;
}

xl_status xl_build_node(const xl_object *layer, const char *name, xl_graph *graph,
                        xl_tensor *const *inputs, int count, xl_tensor **output) {
    const xl_layer_type *type = (const xl_layer_type *)layer->component;
    XL_TRY(check_inputs(layer, inputs, count));
    const xl_scope scope = xl_enter_scope(graph, name);
    xl_tensor *x = inputs[0];
    XL_TRY(count == 1 ? type->build(layer, graph, &x)
                      : type->combine(layer, graph, inputs, count, &x));
    xl_leave_listed_scope(graph, scope, layer->component->name, x);
    *output = x;
    const xl_variable *conflict = graph->variables->conflict;
    if (conflict)
        return xl_fail_option(layer, NULL,
                              "cannot share %s, which is %s and laid out for another input: give "
                              "this layer its own weights",
                              conflict->name, xl_shape_text(conflict->shape).text);
    if (graph->ops.count > MAX_OPS || graph->layers.count > MAX_OPS)
        return xl_fail_option(
            layer, NULL, "the model is past the limit of %d ops or layers: use fewer", MAX_OPS);
    return check_output_size(layer, x->shape);
}

xl_status xl_build_layer(const xl_object *layer, const char *name, xl_graph *graph, xl_tensor **x) {
    return xl_build_node(layer, name, graph, x, 1, x);
}

// The option itself is set, so that later graphs and the saved config have the same number.
xl_status xl_infer_classes(const void *layer, const xl_graph *graph, const int64_t *num_classes) {
    if (*num_classes == XL_UNSET && graph->wanted_outputs == 0)
        return xl_fail_option(layer, "num_classes",
                              "cannot be inferred from this task's data: give it");
    if (*num_classes == XL_UNSET)
        *(int64_t *)num_classes = graph->wanted_outputs;
    return XL_OK;
}

xl_status xl_resolve_dimension(const void *layer, const char *option, int64_t given,
                               const xl_tensor *x, int *dimension) {
    const int rank = x->shape.rank;
    if (given == 0 || given <= -rank || given >= rank)
        return xl_fail_option(layer, option,
                              "%" PRId64 " is no dimension of samples of shape %s: 0 is the batch, "
                              "so choose from 1 to %d, or -1 for the last",
                              given, xl_shape_text(xl_sample_shape(x->shape)).text, rank - 1);
    *dimension = (int)(given < 0 ? given + rank : given);
    return XL_OK;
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
    xl_variable variable = {.name = "weight",
                            .shape = shape,
                            .interleave = interleave,
                            .initial = {-bound, bound},
                            .may_pad = true};
    xl_weight_and_bias declared = {.weight = xl_graph_variable(graph, variable)};
    variable = (xl_variable){.name = "bias",
                             .shape = XL_SHAPE(shape.size[0]),
                             .initial = variable.initial,
                             .may_pad = true};
    declared.bias = with_bias ? xl_graph_variable(graph, variable) : NULL;
    return declared;
}
