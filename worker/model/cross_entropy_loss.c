// CrossEntropyLoss, for class numbers as targets.
#include <inttypes.h>

#include "worker/model/loss.h"

const xl_kind xl_loss_kind = {"loss"};

typedef struct {
    xl_object object;
    xl_numbers weight;
    int64_t ignore_index;
    int reduction;
    double label_smoothing;
} cross_entropy_loss;

static const xl_option options[] = {
    XL_NUMBERS(cross_entropy_loss, weight, "A weight for each class", .range = XL_NOT_NEGATIVE),
    XL_INTEGER(cross_entropy_loss, ignore_index, "A label that counts in no loss or metric",
               .range = "[-2147483647, 2147483647]", .fallback = "-100"),
    XL_CHOICE(cross_entropy_loss, reduction, "Over the counted targets of the whole step",
              .words = XL_WORDS("mean"), .fallback = "mean"),
    XL_NUMBER(cross_entropy_loss, label_smoothing, "Share of the target spread over all classes",
              .range = "[0, 1]", .fallback = "0"),
    {0},
};

static xl_status build(const void *loss, xl_graph *graph, const xl_batch *batch, xl_tensor *output,
                       xl_metric *accuracy) {
    const cross_entropy_loss *self = loss;
    const int64_t classes = output->shape.size[1];
    if (classes > XL_MAX_CLASSES)
        return xl_fail_option(self, NULL, "the model has %" PRId64 " outputs, past the limit of %d",
                              classes, XL_MAX_CLASSES);
    if (self->weight.count && self->weight.count != classes)
        return xl_fail_option(self, "weight",
                              "has %d values: give one for each of the model's %" PRId64 " classes",
                              self->weight.count, classes);
    float *weights = self->weight.count ? XL_NEW_ARRAY(graph->arena, float, classes) : NULL;
    for (int i = 0; i < self->weight.count; i++)
        weights[i] = (float)self->weight.items[i];
    xl_tensor *labels = NULL;
    XL_TRY(xl_batch_labels(batch, graph, classes, self->ignore_index, &labels));
    const int scores = xl_op_cross_entropy(
        graph, output, labels,
        (xl_cross_entropy_settings){weights, self->ignore_index, self->label_smoothing});
    *accuracy = (xl_metric){"accuracy", scores + XL_SCORE_CORRECT, scores + XL_SCORE_COUNTED};
    return XL_OK;
}

const xl_loss_type xl_cross_entropy_loss = {
    .component = {&xl_loss_kind, "CrossEntropyLoss", .help = "Softmax and negative log-likelihood",
                  .size = sizeof(cross_entropy_loss), .options = options},
    .build = build,
};
