// Mean squared and absolute error, relative L2 error, and R^2.
#include "worker/graph/ops/metrics.h"
#include "worker/graph/ops/sink.h"

enum { OUTPUTS, TARGETS };

typedef struct {
    xl_sink_op sink;
    const float *means, *deviations;
} errors_op;

static void sum_sample_errors(xl_op *op, xl_lowering *lowering) {
    xl_sink_op *self = (xl_sink_op *)op;
    const xl_tensor *outputs = op->inputs[OUTPUTS];
    const int64_t rows = outputs->shape.size[0];
    const int64_t width = xl_elements_from(outputs->shape, 1);
    xl_buffer *scores = xl_score_rows(self, lowering, rows);
    xl_sample_errors_args *args =
        XL_EMIT(lowering, sample_errors, outputs->dtype, xl_row_grid(rows, width), .width = width);
    xl_bind(lowering, &args->outputs, outputs->buffer);
    xl_bind(lowering, &args->targets, op->inputs[TARGETS]->buffer);
    xl_bind(lowering, &args->scores, scores);
    xl_bind(lowering, &args->means, xl_constant_floats(lowering, ((errors_op *)op)->means, width));
    xl_bind(lowering, &args->deviations,
            xl_constant_floats(lowering, ((errors_op *)op)->deviations, width));
    xl_emit_score_sums(self, lowering, scores, rows);
}

static const xl_op_type errors_type = {"errors", sizeof(errors_op), .is_sink = true,
                                       .forward = sum_sample_errors};

// One for each element of a sample, in the order in which the outputs are stored.
static const float *spread(xl_graph *graph, const xl_tensor *outputs, const double *values,
                           int64_t count) {
    const int64_t width = xl_elements_from(outputs->shape, 1);
    const int64_t plane = width / outputs->interleave;
    float *each = XL_NEW_ARRAY(graph->arena, float, width);
    for (int64_t i = 0; i < width; i++)
        each[i % plane * outputs->interleave + i / plane] = (float)values[i * count / width];
    return each;
}

void xl_op_error_metrics(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets) {
    xl_op_rescaled_error_metrics(graph, outputs, targets, 0, NULL, NULL);
}

void xl_op_rescaled_error_metrics(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets,
                                  int64_t count, const double *means, const double *deviations) {
    targets = xl_align_targets(graph, targets, outputs);
    errors_op *self =
        xl_add_sink(graph, &errors_type, XL_ERROR_SCORES, XL_INPUTS(outputs, targets));
    if (count) {
        self->means = spread(graph, outputs, means, count);
        self->deviations = spread(graph, outputs, deviations, count);
    }
    const int sums = self->sink.first_sum;
    const int elements = sums + XL_ERROR_ELEMENTS;
    XL_PUSH(graph->arena, graph->metrics, {"mse", sums + XL_ERROR_SQUARED, elements});
    XL_PUSH(graph->arena, graph->metrics, {"mae", sums + XL_ERROR_ABSOLUTE, elements});
    XL_PUSH(graph->arena, graph->metrics,
            {"relative_l2", sums + XL_ERROR_RELATIVE, sums + XL_ERROR_RELATIVE_SAMPLES});
}

typedef struct {
    xl_sink_op sink;
    int64_t channels;
    const float *centres;
} moments_op;

static void sum_channel_errors(xl_op *op, xl_lowering *lowering) {
    moments_op *self = (moments_op *)op;
    const xl_tensor *outputs = op->inputs[OUTPUTS];
    const xl_grid grid =
        xl_slab_grid(lowering, xl_elements(outputs->shape) / self->channels, self->channels);
    xl_buffer *moments = xl_score_rows(&self->sink, lowering, grid.slabs);
    xl_channel_errors_args *args =
        XL_EMIT(lowering, channel_errors, outputs->dtype, grid, .channels = self->channels,
                .sample_rows = xl_elements_from(outputs->shape, 2));
    xl_bind(lowering, &args->outputs, outputs->buffer);
    xl_bind(lowering, &args->targets, op->inputs[TARGETS]->buffer);
    xl_bind(lowering, &args->centres, xl_constant_floats(lowering, self->centres, self->channels));
    xl_bind(lowering, &args->moments, moments);
    xl_emit_score_sums(&self->sink, lowering, moments, grid.slabs);
}

static const xl_op_type r2_op = {"target moments", sizeof(moments_op), .is_sink = true,
                                 .forward = sum_channel_errors};

// As in scikit-learn: the mean over channels, of which a constant one scores 1 or 0.
static double r2(const xl_metric *self, const double *sums) {
    const int64_t channels = ((const moments_op *)self->context)->channels;
    double total = 0;
    for (int64_t channel = 0; channel < channels; channel++) {
        const double *moments = sums + self->sum + channel;
        const double error = moments[XL_MOMENT_ERROR * channels];
        const double first = moments[XL_MOMENT_FIRST * channels];
        const double variation =
            moments[XL_MOMENT_SECOND * channels] - first * first / sums[self->count];
        total += variation > 0 ? 1 - error / variation : error == 0;
    }
    return total / (double)channels;
}

void xl_op_r2_metric(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets,
                     const float *centres) {
    const int64_t channels = outputs->shape.size[1];
    outputs = xl_op_reorder(graph, outputs, xl_channels_last(outputs->shape));
    targets = xl_align_targets(graph, targets, outputs);
    moments_op *self =
        xl_add_sink(graph, &r2_op, XL_MOMENTS * channels, XL_INPUTS(outputs, targets));
    self->channels = channels;
    self->centres = centres;
    const int sums = self->sink.first_sum;
    XL_PUSH(graph->arena, graph->metrics,
            {"r2", sums, sums + (int)(XL_MOMENT_ROWS * channels), r2, self});
}
