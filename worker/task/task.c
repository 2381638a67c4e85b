// The steps that every task takes.
#include "worker/task/task.h"

#include "worker/model/layer.h"

xl_status xl_build_task(const xl_object *task, xl_graph *graph, const xl_batch *batch,
                        const xl_object *model) {
    XL_TRY(((const xl_task_type *)task->component)->build(task, graph, batch, model));
    if (!graph->objective_op)
        return xl_fail_option(task, NULL,
                              "%s sets no objective: it or its loss must call xl_op_minimise",
                              task->component->name);
    return XL_OK;
}

xl_status xl_build_model(xl_graph *graph, const xl_batch *batch, const xl_object *model,
                         xl_tensor **output) {
    XL_TRY(xl_batch_inputs(batch, graph, output));
    XL_TRY(xl_build_layer(model, "", graph, output));
    if ((*output)->dtype == XL_I32)
        return xl_fail_option(model, NULL, "only passes token numbers on: add an Embedding");
    return XL_OK;
}

void xl_add_metric(xl_graph *graph, xl_metric metric) {
    if (metric.name)
        XL_PUSH(graph->arena, graph->metrics, metric);
}

double xl_metric_value(const xl_metric *metric, const double *sums) {
    return metric->compute ? metric->compute(metric, sums)
                           : sums[metric->sum] / sums[metric->count];
}
