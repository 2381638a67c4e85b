// Classification: one class for each sample.
#include "worker/model/layer.h"
#include "worker/model/loss.h"
#include "worker/task/task.h"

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
    xl_tensor *x = NULL;
    XL_TRY(xl_batch_inputs(batch, graph, &x));
    XL_TRY(xl_build_layer(model, "", graph, &x));
    if (x->shape.rank != 2)
        return xl_fail_option(model, NULL,
                              "gives each sample an output of shape %s, but Classification needs "
                              "[classes]: end with Flatten and a Linear layer",
                              xl_shape_text(xl_sample_shape(x->shape)).text);
    xl_metric accuracy;
    XL_TRY(((const xl_loss_type *)loss->component)->build(loss, graph, batch, x, &accuracy));
    XL_PUSH(graph->arena, graph->metrics, graph->objective);
    XL_PUSH(graph->arena, graph->metrics, accuracy);
    return XL_OK;
}

const xl_task_type xl_classification = {
    .component = {&xl_task_kind, "Classification",
                  .help = "Predicts one class for each sample; logs loss and accuracy",
                  .size = sizeof(classification), .options = options},
    .build = build,
};
