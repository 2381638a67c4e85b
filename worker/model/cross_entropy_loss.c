// CrossEntropyLoss, for class numbers or class probabilities as targets.
#include "worker/model/loss.h"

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
    XL_REDUCTION_OPTION(cross_entropy_loss),
    XL_NUMBER(cross_entropy_loss, label_smoothing, "Share of the target spread over all classes",
              .range = "[0, 1]", .fallback = "0"),
    {0},
};

static xl_status build(const void *loss, xl_graph *graph, xl_comparison *comparison) {
    const cross_entropy_loss *self = loss;
    if (comparison->targets && self->ignore_index >= 0)
        return xl_fail_option(self, "ignore_index",
                              "has no meaning for targets that are probabilities: leave it out, or "
                              "save the targets as class numbers");
    const xl_logit_rows logits =
        xl_op_logit_rows(graph, comparison->output, comparison->class_dimension);
    xl_cross_entropy_settings settings = {.labels = comparison->labels,
                                          .probabilities = comparison->targets,
                                          .ignore_index = self->ignore_index,
                                          .smoothing = self->label_smoothing};
    XL_TRY(xl_class_weights(self, "weight", self->weight, logits.classes, graph->arena,
                            &settings.class_weights));
    const int sums = xl_op_cross_entropy(graph, logits, settings);
    const int counted = sums + XL_SCORE_COUNTED;
    comparison->accuracy = (xl_metric){"accuracy", sums + XL_SCORE_CORRECT, counted};
    comparison->surprise = (xl_metric){"surprise", sums + XL_SCORE_SURPRISE, counted};
    return XL_OK;
}

static int64_t ignore_index(const void *loss) {
    return ((const cross_entropy_loss *)loss)->ignore_index;
}

const xl_loss_type xl_cross_entropy_loss = {
    .component = {&xl_loss_kind, "CrossEntropyLoss", .help = "Softmax and negative log-likelihood",
                  .size = sizeof(cross_entropy_loss), .options = options},
    .build = build,
    .targets = XL_CLASS_TARGETS,
    .ignore_index = ignore_index,
};
