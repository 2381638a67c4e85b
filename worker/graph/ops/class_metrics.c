// Accuracy, top-5 and macro F1, from exact counts.
#include "worker/graph/ops/metrics.h"
#include "worker/graph/ops/sink.h"

enum { LOGITS, TARGETS };
enum { ALL_CLASSES }; // the first column of label counts

typedef struct {
    xl_sink_op sink;
    int64_t width; // of the counts
    xl_logit_rows logits;
    int64_t ignore_index;
} counting_op;

// Scratch for the partial counts grows with both the slabs and the classes.
static xl_grid counting_grid(const counting_op *self, const xl_lowering *lowering, int64_t rows) {
    xl_grid grid = xl_slab_grid(lowering, rows, self->width);
    grid.slabs = xl_min(grid.slabs, 256);
    return grid;
}

static xl_buffer *partial_counts(xl_lowering *lowering, xl_grid grid) {
    return xl_scratch(lowering, grid.slabs * XL_COUNTS * grid.columns, XL_F32);
}

static void emit_totals(counting_op *self, xl_lowering *lowering, xl_buffer *counts, xl_grid grid) {
    const int64_t size = XL_COUNTS * grid.columns;
    xl_total_counts_args *args = XL_EMIT(lowering, total_counts, XL_F32, xl_flat_grid(size),
                                         .slabs = grid.slabs, .size = size);
    xl_bind(lowering, &args->counts, counts);
    xl_bind(lowering, &args->sums, xl_sink_sums(&self->sink, lowering));
}

static void count_labels(xl_op *op, xl_lowering *lowering) {
    counting_op *self = (counting_op *)op;
    const xl_logit_rows *logits = &self->logits;
    xl_buffer *verdicts = xl_scratch(lowering, logits->rows * (int64_t)sizeof(xl_verdict), XL_U8);
    xl_rank_labels_args *ranking = XL_EMIT(
        lowering, rank_labels, logits->matrix->dtype, xl_row_grid(logits->rows, logits->classes),
        .stride = logits->stride, .ignore_index = self->ignore_index);
    xl_bind(lowering, &ranking->logits, logits->matrix->buffer);
    xl_bind(lowering, &ranking->labels, op->inputs[TARGETS]->buffer);
    xl_bind(lowering, &ranking->verdicts, verdicts);

    const xl_grid grid = counting_grid(self, lowering, logits->rows);
    xl_buffer *counts = partial_counts(lowering, grid);
    xl_count_labels_args *args =
        XL_EMIT(lowering, count_labels, XL_F32, grid, .width = self->width);
    xl_bind(lowering, &args->verdicts, verdicts);
    xl_bind(lowering, &args->counts, counts);
    emit_totals(self, lowering, counts, grid);
}

static void count_flags(xl_op *op, xl_lowering *lowering) {
    counting_op *self = (counting_op *)op;
    const xl_tensor *logits = op->inputs[LOGITS];
    const xl_grid grid = counting_grid(self, lowering, xl_elements(logits->shape) / self->width);
    xl_buffer *counts = partial_counts(lowering, grid);
    xl_count_flags_args *args =
        XL_EMIT(lowering, count_flags, logits->dtype, grid, .width = self->width,
                .sample_rows = xl_elements_from(logits->shape, 2));
    xl_bind(lowering, &args->logits, logits->buffer);
    xl_bind(lowering, &args->targets, op->inputs[TARGETS]->buffer);
    xl_bind(lowering, &args->counts, counts);
    emit_totals(self, lowering, counts, grid);
}

static const xl_op_type labels_op = {"label counts", sizeof(counting_op), .is_sink = true,
                                     .forward = count_labels};
static const xl_op_type flags_op = {"flag counts", sizeof(counting_op), .is_sink = true,
                                    .forward = count_flags};

static int place_of(const counting_op *counts, int count, int64_t column) {
    return counts->sink.first_sum + 2 * (int)(count * counts->width + column);
}

static double count_at(const double *sums, int place) {
    return sums[place] + sums[place + 1] * XL_COUNT_BASE;
}

typedef struct {
    double actual, predicted, hits, rows;
} class_counts;

static class_counts counts_of(const counting_op *counts, const double *sums, int64_t column) {
    return (class_counts){count_at(sums, place_of(counts, XL_COUNT_ACTUAL, column)),
                          count_at(sums, place_of(counts, XL_COUNT_PREDICTED, column)),
                          count_at(sums, place_of(counts, XL_COUNT_HITS, column)),
                          count_at(sums, place_of(counts, XL_COUNT_OTHER, column))};
}

// The counts of the answer "no".
static class_counts opposite(class_counts yes) {
    return (class_counts){yes.rows - yes.actual, yes.rows - yes.predicted,
                          yes.rows - yes.actual - yes.predicted + yes.hits, yes.rows};
}

static bool occurs(class_counts counts) {
    return counts.actual + counts.predicted > 0;
}

static double f1_of(class_counts counts) {
    return occurs(counts) ? 2 * counts.hits / (counts.actual + counts.predicted) : 0;
}

static double ratio(const xl_metric *self, const double *sums) {
    return count_at(sums, self->sum) / count_at(sums, self->count);
}

// As in scikit-learn, over the classes that occur among the labels or the predictions.
static double label_f1(const xl_metric *self, const double *sums) {
    const counting_op *op = self->context;
    double total = 0;
    double classes = 0;
    for (int64_t column = ALL_CLASSES + 1; column < op->width; column++) {
        total += f1_of(counts_of(op, sums, column));
        classes += occurs(counts_of(op, sums, column));
    }
    return total / classes;
}

// As in scikit-learn: over all labels, while a single one is two classes, yes and no.
static double flag_f1(const xl_metric *self, const double *sums) {
    const counting_op *op = self->context;
    if (op->width == 1) {
        const class_counts yes = counts_of(op, sums, 0);
        return (f1_of(yes) + f1_of(opposite(yes))) / (occurs(yes) + occurs(opposite(yes)));
    }
    double total = 0;
    for (int64_t column = 0; column < op->width; column++)
        total += f1_of(counts_of(op, sums, column));
    return total / (double)op->width;
}

static double flag_accuracy(const xl_metric *self, const double *sums) {
    const counting_op *op = self->context;
    double correct = 0;
    for (int64_t column = 0; column < op->width; column++) {
        const class_counts yes = counts_of(op, sums, column);
        correct += yes.hits + opposite(yes).hits;
    }
    return correct / (count_at(sums, self->count) * (double)op->width);
}

static counting_op *add_counts(xl_graph *graph, const xl_op_type *type, int64_t width,
                               xl_tensor *logits, xl_tensor *targets) {
    counting_op *self = xl_add_sink(graph, type, width * XL_COUNTS * 2, XL_INPUTS(logits, targets));
    self->width = width;
    return self;
}

void xl_op_label_metrics(xl_graph *graph, xl_logit_rows logits, xl_tensor *labels,
                         int64_t ignore_index) {
    const bool counts_each_class = logits.classes <= XL_MAX_METRIC_CHANNELS;
    counting_op *self = add_counts(graph, &labels_op, counts_each_class ? 1 + logits.classes : 1,
                                   logits.matrix, labels);
    self->logits = logits;
    self->ignore_index = ignore_index;
    const int counted = place_of(self, XL_COUNT_ACTUAL, ALL_CLASSES);
    XL_PUSH(graph->arena, graph->metrics,
            {"accuracy", place_of(self, XL_COUNT_HITS, ALL_CLASSES), counted, ratio});
    if (logits.classes > 5)
        XL_PUSH(graph->arena, graph->metrics,
                {"top5", place_of(self, XL_COUNT_OTHER, ALL_CLASSES), counted, ratio});
    if (counts_each_class)
        XL_PUSH(graph->arena, graph->metrics, {"macro_f1", 0, counted, label_f1, self});
}

void xl_op_flag_metrics(xl_graph *graph, xl_tensor *logits, xl_tensor *targets) {
    logits = xl_op_reorder(graph, logits, xl_channels_last(logits->shape));
    targets = xl_align_targets(graph, targets, logits);
    const counting_op *self = add_counts(graph, &flags_op, logits->shape.size[1], logits, targets);
    const int rows = place_of(self, XL_COUNT_OTHER, 0);
    XL_PUSH(graph->arena, graph->metrics, {"accuracy", 0, rows, flag_accuracy, self});
    XL_PUSH(graph->arena, graph->metrics, {"macro_f1", 0, rows, flag_f1, self});
}
