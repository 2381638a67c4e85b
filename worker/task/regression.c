// Regression: a number, a vector or a whole field for each sample.
#include "worker/data/arrangement.h"
#include "worker/graph/ops/metrics.h"
#include "worker/model/loss.h"
#include "worker/task/json_values.h"
#include "worker/task/task.h"

typedef struct {
    xl_object object;
    const xl_object *loss;
} regression;

static const xl_option options[] = {
    XL_OBJECT(regression, loss, "Compares outputs with targets", .kind = &xl_loss_kind,
              .fallback = "MSELoss"),
    {0},
};

static xl_status settle(void *task, xl_arena *arena) {
    const xl_object *loss = ((const regression *)task)->loss;
    if (xl_type_of_loss(loss)->targets != XL_VALUE_TARGETS)
        return xl_fail_option(task, "loss",
                              "%s is a loss for classes: use the task Classification, or MSELoss, "
                              "L1Loss or HuberLoss",
                              loss->component->name);
    return XL_OK;
}

// They only make the sums of r2 more precise, so zeros serve for targets that are yet to be read.
static const float *channel_means(xl_arena *arena, const xl_array *targets, int64_t channels) {
    const int64_t samples = targets->shape.size[0];
    const int64_t plane =
        xl_max(xl_elements_from(targets->shape, 1) / channels, 1); // before any crop
    double *sums = XL_NEW_ARRAY(arena, double, channels);
    for (int64_t row = 0; targets->data && row < xl_elements(targets->shape) / plane; row++)
        for (int64_t i = 0; i < plane; i++)
            sums[row % channels] += (float)xl_array_value(targets, row * plane + i);
    float *means = XL_NEW_ARRAY(arena, float, channels);
    for (int64_t channel = 0; channel < channels; channel++)
        means[channel] = (float)(sums[channel] / (double)(samples * plane));
    return means;
}

static xl_status build(const void *task, xl_graph *graph, const xl_batch *batch,
                       const xl_object *model) {
    const xl_object *loss = ((const regression *)task)->loss;
    if (xl_arrangement_of(&batch->samples)->labels_are_text)
        return xl_fail_option(task, NULL,
                              "the targets in %s are text, such as '%s': use the task "
                              "Classification, or a column of numbers",
                              batch->samples.targets_source, batch->samples.classes.items[0]);
    xl_comparison comparison = {0};
    const xl_shape targets = batch->samples.targets.shape;
    graph->wanted_outputs = targets.rank <= 2 ? xl_elements_from(targets, 1) : 0;
    XL_TRY(xl_build_model(graph, batch, model, &comparison.output));
    const xl_shape shape = comparison.output->shape;
    XL_TRY(xl_batch_targets(batch, graph, shape, &comparison.targets));
    XL_TRY(xl_type_of_loss(loss)->build(loss, graph, &comparison));
    xl_add_metric(graph, graph->objective);
    if (graph->training)
        return XL_OK;
    const xl_target_scale scale = xl_arrangement_of(&batch->samples)->target_scale;
    xl_op_rescaled_error_metrics(graph, comparison.output, comparison.targets, scale.channels,
                                 scale.mean, scale.deviation);
    if (shape.size[1] <= XL_MAX_METRIC_CHANNELS)
        xl_op_r2_metric(graph, comparison.output, comparison.targets,
                        channel_means(graph->arena, &batch->samples.targets, shape.size[1]));
    return XL_OK;
}

static void interpret(const void *task, const xl_samples *training, const xl_array *output,
                      json_t *fields) {
    json_t *values = json_array();
    for (int64_t i = 0; i < xl_elements(output->shape); i++)
        json_array_append_new(values, xl_json_number(xl_array_value(output, i)));
    json_object_set_new(fields, "values", xl_json_nested(values, output->shape));
}

const xl_task_type xl_regression = {
    .component = {&xl_task_kind, "Regression",
                  .help = "Predicts numbers or fields; logs loss, mse, mae, relative_l2 and r2",
                  .size = sizeof(regression), .options = options, .settle = settle},
    .build = build,
    .interpret = interpret,
};
