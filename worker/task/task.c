// The steps that every task takes.
#include "worker/task/task.h"

#include "worker/data/arrangement.h"
#include "worker/data/named_inputs.h"
#include "worker/graph/ops/arithmetic.h"
#include "worker/model/layer.h"

// Ops trust their callers, but these mistakes of a plugin's would give wrong numbers in silence.
static xl_status check_operands(const xl_object *task, const xl_graph *graph, int64_t capacity) {
    for (int i = 0; i < graph->ops.count; i++) {
        const xl_op *op = graph->ops.items[i];
        const xl_tensor *x = op->inputs[0];
        if (op->type->needs_batch && (x->variable || x->shape.size[0] != capacity))
            return xl_fail_option(task, NULL,
                                  "the %s takes a batch, not %s of shape %s: pass that through "
                                  "xl_op_expand first",
                                  op->scope, x->variable ? x->variable->name : "a tensor",
                                  xl_shape_text(x->shape).text);
        if (strcmp(op->type->name, "arithmetic") == 0 &&
            !xl_broadcast_shapes(x->shape, op->inputs[1]->shape, &(xl_shape){0}))
            return xl_fail_option(task, NULL,
                                  "the %s gets shapes %s and %s, which do not broadcast: check "
                                  "them with xl_broadcast_shapes",
                                  op->scope, xl_shape_text(x->shape).text,
                                  xl_shape_text(op->inputs[1]->shape).text);
    }
    return XL_OK;
}

xl_status xl_build_task(const xl_object *task, xl_graph *graph, const xl_batch *batch,
                        const xl_object *model) {
    const xl_variables *variables = graph->variables;
    const int known = variables->all.count;
    XL_TRY(((const xl_task_type *)task->component)->build(task, graph, batch, model));
    if (known && variables->all.count > known)
        return xl_fail_option(task, NULL,
                              "%s is declared in evaluation alone: declare it in training too",
                              variables->all.items[known]->name);
    if (!graph->objective_op)
        return xl_fail_option(task, NULL,
                              "%s sets no objective: it or its loss must call xl_op_minimise",
                              task->component->name);
    return check_operands(task, graph, batch->capacity);
}

// `output` comes as that of the first crop.
static xl_status average_over_crops(xl_graph *graph, const xl_batch *batch, const xl_object *model,
                                    xl_tensor **output) {
    const int first = xl_arrangement_of(&batch->samples)->other_inputs.count;
    const int crops = 1 + batch->others.count - first;
    if (crops == 1)
        return XL_OK;
    if (xl_elements_from((*output)->shape, 2) > 1)
        return xl_fail_option(batch->dataset, "transform",
                              "evaluation averages over the crops of FiveCrop and TenCrop, but "
                              "outputs of shape %s would show different pixels: use CenterCrop",
                              xl_shape_text(xl_sample_shape((*output)->shape)).text);
    for (int i = first; i < batch->others.count; i++) {
        xl_tensor *x = NULL;
        XL_TRY(xl_batch_inputs(&batch->others.items[i], graph, &x));
        if (graph->inputs.count)
            graph->inputs.items[0].tensor = x;
        XL_TRY(xl_build_layer(model, "", graph, &x));
        *output = xl_op_add(graph, *output, x);
    }
    *output = xl_op_function(graph, *output, XL_FUNCTION_scale, 1.0 / crops);
    return XL_OK;
}

xl_status xl_build_model(xl_graph *graph, const xl_batch *batch, const xl_object *model,
                         xl_tensor **output) {
    XL_TRY(xl_batch_inputs(batch, graph, output));
    XL_TRY(xl_add_named_inputs(batch, graph, *output));
    XL_TRY(xl_build_layer(model, "", graph, output));
    XL_TRY(xl_check_inputs_read(graph, model));
    if ((*output)->dtype == XL_I32)
        return xl_fail_option(model, NULL, "only passes token numbers on: add an Embedding");
    return average_over_crops(graph, batch, model, output);
}

void xl_add_metric(xl_graph *graph, xl_metric metric) {
    if (metric.name)
        XL_PUSH(graph->arena, graph->metrics, metric);
}

double xl_metric_value(const xl_metric *metric, const double *sums) {
    return metric->compute ? metric->compute(metric, sums)
                           : sums[metric->sum] / sums[metric->count];
}
