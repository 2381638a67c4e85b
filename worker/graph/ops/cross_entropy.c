// Cross-entropy as the objective.
#include "worker/graph/ops/losses.h"
#include "worker/graph/ops/sink.h"

typedef struct {
    xl_sink_op sink;
    xl_logit_rows logits;
    xl_cross_entropy_settings settings;
} cross_entropy_op;

xl_logit_rows xl_op_logit_rows(xl_graph *graph, xl_tensor *logits, int class_dimension) {
    const int64_t classes = logits->shape.size[class_dimension];
    const int64_t rows = xl_elements(logits->shape) / classes;
    xl_tensor *matrix = class_dimension == logits->shape.rank - 1
                            ? xl_padded_source(xl_op_reorder(graph, logits, 1))
                            : xl_op_reorder(graph, logits, xl_channels_last(logits->shape));
    return (xl_logit_rows){matrix, rows, classes, xl_elements(matrix->shape) / rows};
}

static void forward(xl_op *op, xl_lowering *lowering) {
    cross_entropy_op *self = (cross_entropy_op *)op;
    const xl_cross_entropy_settings *settings = &self->settings;
    const xl_logit_rows *logits = &self->logits;
    const xl_tensor *matrix = logits->matrix;
    xl_buffer *scores = xl_score_rows(&self->sink, lowering, logits->rows);
    self->sink.gradient = xl_gradient_buffer(lowering, matrix, matrix->buffer);
    xl_cross_entropy_args *args =
        XL_EMIT(lowering, cross_entropy, matrix->dtype, xl_row_grid(logits->rows, logits->classes),
                .classes = logits->classes, .stride = logits->stride,
                .ignore_index = settings->ignore_index, .smoothing = (float)settings->smoothing);
    xl_bind(lowering, &args->logits, matrix->buffer);
    xl_bind(lowering, &args->labels, settings->labels->buffer);
    xl_bind(lowering, &args->probabilities, xl_values(settings->probabilities));
    xl_bind(lowering, &args->class_weights,
            xl_constant_floats(lowering, settings->class_weights, logits->classes));
    xl_bind(lowering, &args->gradient, self->sink.gradient);
    xl_bind(lowering, &args->scores, scores);
    xl_emit_score_sums(&self->sink, lowering, scores, logits->rows);
}

static const xl_op_type type = {"cross-entropy", sizeof(cross_entropy_op), .is_sink = true,
                                .forward = forward, .backward = xl_objective_backward};

int xl_op_cross_entropy(xl_graph *graph, xl_logit_rows logits, xl_cross_entropy_settings settings) {
    if (settings.probabilities)
        settings.probabilities = xl_align_targets(graph, settings.probabilities, logits.matrix);
    cross_entropy_op *self = xl_add_sink(
        graph, &type, XL_SCORES, XL_INPUTS(logits.matrix, settings.labels, settings.probabilities));
    self->logits = logits;
    self->settings = settings;
    xl_make_objective(graph, &self->sink, XL_SCORE_LOSS, XL_SCORE_WEIGHT, logits.rows);
    return self->sink.first_sum;
}
