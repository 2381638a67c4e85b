// Classification: one class for each sample.
#include "worker/task/labels.h"

typedef struct {
    xl_object object;
    const xl_object *loss;
} classification;

static const xl_option options[] = {
    XL_OBJECT(classification, loss, "Compares logits with labels", .kind = &xl_loss_kind,
              .fallback = "CrossEntropyLoss"),
    {0},
};

static xl_status build(const void *task, xl_graph *graph, const xl_batch *batch,
                       const xl_object *model) {
    const xl_object *loss = ((const classification *)task)->loss;
    xl_comparison comparison = {.class_dimension = 1};
    XL_TRY(xl_build_model(graph, batch, model, &comparison.output));
    if (comparison.output->shape.rank != 2)
        return xl_fail_option(model, NULL,
                              "gives each sample an output of shape %s, but Classification needs "
                              "[classes]: end with Flatten and a Linear layer",
                              xl_shape_text(xl_sample_shape(comparison.output->shape)).text);
    XL_TRY(xl_add_class_targets(loss, graph, batch, &comparison));
    XL_TRY(xl_type_of_loss(loss)->build(loss, graph, &comparison));
    xl_add_metric(graph, graph->objective);
    xl_add_metric(graph, comparison.accuracy);
    return XL_OK;
}

const xl_task_type xl_classification = {
    .component = {&xl_task_kind, "Classification",
                  .help = "Predicts one class for each sample; logs loss and accuracy",
                  .size = sizeof(classification), .options = options},
    .build = build,
};
