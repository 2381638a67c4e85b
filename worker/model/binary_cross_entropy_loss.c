// BCEWithLogitsLoss: each logit answers a yes-or-no question of its own.
#include "worker/model/loss.h"

typedef struct {
    xl_object object;
    xl_numbers weight;
    int reduction;
    xl_numbers pos_weight;
} binary_loss;

static const xl_option options[] = {
    XL_NUMBERS(binary_loss, weight, "A weight for each class", .range = XL_NOT_NEGATIVE),
    XL_REDUCTION_OPTION(binary_loss),
    XL_NUMBERS(binary_loss, pos_weight, "For each class, a further weight for its positive targets",
               .range = XL_NOT_NEGATIVE),
    {0},
};

// One value stands for every class, as it broadcasts in PyTorch.
static xl_numbers for_each_class(xl_arena *arena, xl_numbers given, int64_t classes) {
    xl_numbers all = {0};
    for (int64_t i = 0; i < classes && given.count == 1; i++)
        XL_PUSH(arena, all, given.items[0]);
    return all.count ? all : given;
}

static xl_status build(const void *loss, xl_graph *graph, xl_comparison *comparison) {
    const binary_loss *self = loss;
    xl_arena *arena = graph->arena;
    const int64_t classes = comparison->output->shape.size[1];
    xl_element_loss_settings settings = {XL_FORMULA_logistic};
    XL_TRY(xl_class_weights(self, "weight", for_each_class(arena, self->weight, classes), classes,
                            arena, &settings.weights));
    XL_TRY(xl_class_weights(self, "pos_weight", for_each_class(arena, self->pos_weight, classes),
                            classes, arena, &settings.positive_weights));
    const int sums = xl_op_element_loss(graph, comparison->output, comparison->targets, settings);
    comparison->accuracy =
        (xl_metric){"accuracy", sums + XL_ELEMENT_CORRECT, sums + XL_ELEMENT_COUNT};
    return XL_OK;
}

const xl_loss_type xl_binary_cross_entropy_loss = {
    .component = {&xl_loss_kind, "BCEWithLogitsLoss",
                  .help = "Sigmoid and binary cross-entropy, for any number of labels",
                  .size = sizeof(binary_loss), .options = options},
    .build = build,
    .targets = XL_FLAG_TARGETS,
};
