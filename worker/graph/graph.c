// Builds and fuses the graph.
#include "worker/graph/graph.h"

#include "core/component.h"

xl_graph *xl_graph_new(xl_variables *variables, bool training) {
    xl_arena *arena = variables->heap->arena;
    xl_graph *graph = XL_NEW(arena, xl_graph);
    *graph = (xl_graph){.arena = arena,
                        .variables = variables,
                        .training = training,
                        .scope = "",
                        .max_gradient_norm = INFINITY,
                        .gradient_norm_type = 2,
                        .max_gradient_value = INFINITY};
    return graph;
}

void *xl_add_op(xl_graph *graph, const xl_op_type *type, xl_tensor like, xl_tensor *const *inputs) {
    xl_op *op = xl_alloc(graph->arena, type->size);
    op->type = type;
    op->block = graph->block;
    op->scope = xl_format(graph->arena, "%s%s%s", type->name, *graph->scope ? " of layer " : "",
                          graph->scope);
    op->output = XL_NEW(graph->arena, xl_tensor);
    *op->output = (xl_tensor){.shape = like.shape,
                              .dtype = like.dtype,
                              .interleave = xl_max(like.interleave, 1),
                              .producer = op};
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
                              .needs_gradient = graph->training && xl_is_trained(variable),
                              .variable = variable,
                              .buffer = variable->values};
    return tensor;
}

int64_t xl_channels_last(xl_shape shape) {
    return xl_elements_from(shape, 2) > 1 ? shape.size[1] : 1;
}

int xl_begin_block(xl_graph *graph) {
    const int outer_block = graph->block;
    if (graph->recomputes && !outer_block)
        graph->block = ++graph->blocks;
    return outer_block;
}

void xl_end_block(xl_graph *graph, int outer_block) {
    graph->block = outer_block;
}

void xl_drop_unused_ops(xl_graph *graph) {
    int first_kept = graph->ops.count;
    for (int i = graph->ops.count - 1; i >= 0; i--) {
        xl_op *op = graph->ops.items[i];
        if (op->output->uses > 0 || op->type->is_sink) {
            graph->ops.items[--first_kept] = op;
            continue;
        }
        for (int input = 0; input < XL_MAX_OP_INPUTS; input++)
            if (op->inputs[input])
                op->inputs[input]->uses--;
    }
    graph->ops.count -= first_kept;
    memmove(graph->ops.items, graph->ops.items + first_kept, graph->ops.count * sizeof(xl_op *));
}

static bool reads(const xl_op *op, const xl_tensor *tensor) {
    for (int i = 0; i < XL_MAX_OP_INPUTS; i++)
        if (op->inputs[i] == tensor)
            return true;
    return false;
}

void xl_fuse(xl_graph *graph) {
    int kept = 0;
    for (int i = 0; i < graph->ops.count; i++) {
        xl_op *op = graph->ops.items[i];
        xl_op *previous = kept ? graph->ops.items[kept - 1] : NULL;
        if (previous && previous->type->absorb && previous->block == op->block &&
            previous->output->uses == 1 && reads(op, previous->output) &&
            previous->type->absorb(previous, op)) {
            previous->output = op->output;
            previous->needs = (xl_backward_needs)xl_min(previous->needs, op->needs);
        } else {
            graph->ops.items[kept++] = op;
        }
    }
    graph->ops.count = kept;
}
