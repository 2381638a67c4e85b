// Cross-entropy as the objective. The gradient is that of the summed loss: the count to divide by
// is known only once the ranks have added theirs, and the update applies it.
#include "worker/graph/ops/fusion.h"

enum { LOGITS, LABELS };

typedef struct {
    xl_op op;
    xl_cross_entropy_settings settings;
    int first_sum;
    xl_buffer *gradient;
} cross_entropy_op;

static void forward(xl_op *op, xl_lowering *lowering) {
    cross_entropy_op *self = (cross_entropy_op *)op;
    const xl_tensor *logits = op->inputs[LOGITS];
    const int64_t rows = logits->shape.size[0];
    const int64_t classes = logits->shape.size[1];
    xl_buffer *scores = xl_scratch(lowering, rows * XL_SCORES, XL_F32);
    self->gradient = xl_gradient_buffer(lowering, logits, logits->buffer);
    xl_cross_entropy_args *args = XL_EMIT(
        lowering, cross_entropy, logits->dtype, xl_row_grid(rows, classes), .classes = classes,
        .ignore_index = self->settings.ignore_index, .smoothing = (float)self->settings.smoothing);
    xl_bind(lowering, &args->logits, logits->buffer);
    xl_bind(lowering, &args->labels, op->inputs[LABELS]->buffer);
    if (self->settings.class_weights)
        xl_bind(lowering, &args->class_weights,
                xl_heap_constant(lowering->heap, self->settings.class_weights,
                                 classes * sizeof(float)));
    xl_bind(lowering, &args->gradient, self->gradient);
    xl_bind(lowering, &args->scores, scores);
    op->output->buffer =
        xl_floats(lowering, lowering->sums, lowering->metrics_offset + self->first_sum, XL_SCORES);
    xl_emit_column_sums(lowering, scores, xl_slab_grid(lowering, rows, XL_SCORES),
                        op->output->buffer);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    xl_add_gradient(lowering, op->inputs[LOGITS], ((cross_entropy_op *)op)->gradient);
}

static const xl_op_type type = {"cross-entropy", sizeof(cross_entropy_op), .is_sink = true,
                                .forward = forward, .backward = backward};

int xl_op_cross_entropy(xl_graph *graph, xl_tensor *logits, xl_tensor *labels,
                        xl_cross_entropy_settings settings) {
    logits = xl_op_reorder(graph, logits, 1);
    cross_entropy_op *self =
        xl_add_op(graph, &type, (xl_tensor){.shape = XL_SHAPE(XL_SCORES), .dtype = XL_F32},
                  XL_INPUTS(logits, labels));
    self->settings = settings;
    self->first_sum = graph->metric_sums;
    graph->metric_sums += XL_SCORES;
    graph->objective_op = &self->op;
    graph->objective =
        (xl_metric){"loss", self->first_sum + XL_SCORE_LOSS, self->first_sum + XL_SCORE_WEIGHT};
    return self->first_sum;
}
