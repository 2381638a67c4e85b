// Builds and fuses the graph.
#include "worker/graph/graph.h"

#include "core/component.h"

xl_graph *xl_graph_new(xl_variables *variables, bool training) {
    xl_arena *arena = variables->heap->arena;
    xl_graph *graph = XL_NEW(arena, xl_graph);
    *graph = (xl_graph){.arena = arena, .variables = variables, .training = training, .scope = ""};
    return graph;
}

void *xl_add_op(xl_graph *graph, const xl_op_type *type, xl_tensor like, xl_tensor *const *inputs) {
    xl_op *op = xl_alloc(graph->arena, type->size);
    op->type = type;
    op->scope = xl_format(graph->arena, "%s%s%s", type->name, *graph->scope ? " of layer " : "",
                          graph->scope);
    op->output = XL_NEW(graph->arena, xl_tensor);
    *op->output = (xl_tensor){
        .shape = like.shape, .dtype = like.dtype, .interleave = xl_max(like.interleave, 1)};
    for (int i = 0; i < XL_MAX_OP_INPUTS; i++) {
        op->inputs[i] = inputs[i];
        if (!inputs[i])
            continue;
        inputs[i]->uses++;
        op->output->needs_gradient |= inputs[i]->needs_gradient;
    }
    XL_PUSH(graph->arena, graph->ops, op);
    return op;
}

xl_tensor *xl_graph_variable(xl_graph *graph, xl_variable description) {
    description.name = xl_join_path(graph->arena, graph->scope, description.name);
    const xl_variable *variable = xl_declare_variable(graph->variables, description);
    while (graph->variable_tensors.count <= variable->index)
        XL_PUSH(graph->arena, graph->variable_tensors, XL_NEW(graph->arena, xl_tensor));
    xl_tensor *tensor = graph->variable_tensors.items[variable->index];
    if (!tensor->variable)
        *tensor = (xl_tensor){.shape = variable->shape,
                              .dtype = variable->dtype,
                              .interleave = variable->interleave,
                              .needs_gradient = graph->training && !variable->is_buffer,
                              .variable = variable,
                              .buffer = variable->values};
    return tensor;
}

int64_t xl_channels_last(xl_shape shape) {
    return xl_elements_from(shape, 2) > 1 ? shape.size[1] : 1;
}

void xl_fuse(xl_graph *graph) {
    int kept = 0;
    for (int i = 0; i < graph->ops.count; i++) {
        xl_op *op = graph->ops.items[i];
        xl_op *previous = kept ? graph->ops.items[kept - 1] : NULL;
        if (previous && previous->type->absorb && previous->output == op->inputs[0] &&
            previous->output->uses == 1 && previous->type->absorb(previous, op))
            previous->output = op->output;
        else
            graph->ops.items[kept++] = op;
    }
    graph->ops.count = kept;
}
