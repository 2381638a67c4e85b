// Means of element-wise losses, and of any values.
#include "worker/graph/ops/losses.h"
#include "worker/graph/ops/sink.h"

enum { OUTPUTS, TARGETS };
enum { ROW_ELEMENTS = 2048 };

typedef struct {
    xl_sink_op sink;
    xl_element_loss_settings settings;
} element_loss_op;

static bool is_weighted(const xl_element_loss_settings *settings) {
    return settings->weights || settings->positive_weights;
}

// Channels are stored last, so every row of the kernel has the same run of weights.
static xl_buffer *row_weights(xl_lowering *lowering, const float *weights, int64_t channels,
                              int64_t row_length) {
    if (!weights)
        return NULL;
    float *row = XL_NEW_ARRAY(lowering->graph->arena, float, row_length);
    for (int64_t i = 0; i < row_length; i++)
        row[i] = weights[i % channels];
    return xl_constant_floats(lowering, row, row_length);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    element_loss_op *self = (element_loss_op *)op;
    const xl_element_loss_settings *settings = &self->settings;
    const xl_tensor *outputs = op->inputs[OUTPUTS];
    const xl_tensor *targets = op->inputs[TARGETS];
    const int64_t elements = xl_elements(outputs->shape);
    const int64_t channels = is_weighted(settings) ? outputs->shape.size[1] : 1;
    const int64_t length = xl_round_up(xl_min(elements, ROW_ELEMENTS), channels);
    const int64_t rows = xl_divide_up(elements, length);
    xl_buffer *scores = xl_score_rows(&self->sink, lowering, rows);
    if (op == lowering->graph->objective_op)
        self->sink.gradient = xl_gradient_buffer(lowering, outputs, outputs->buffer);
    xl_element_loss_args *args = XL_EMIT(
        lowering, element_loss, outputs->dtype, xl_row_grid(rows, length), .elements = elements,
        .sample_elements = xl_elements_from(outputs->shape, 1), .row_length = length,
        .formula = settings->formula, .delta = (float)settings->delta);
    xl_bind(lowering, &args->outputs, outputs->buffer);
    xl_bind(lowering, &args->targets, xl_values(targets));
    xl_bind(lowering, &args->weights, row_weights(lowering, settings->weights, channels, length));
    xl_bind(lowering, &args->positive_weights,
            row_weights(lowering, settings->positive_weights, channels, length));
    xl_bind(lowering, &args->gradient, self->sink.gradient);
    xl_bind(lowering, &args->scores, scores);
    xl_emit_score_sums(&self->sink, lowering, scores, rows);
}

static const xl_op_type type = {"mean",
                                sizeof(element_loss_op),
                                .is_sink = true,
                                .needs_batch = true,
                                .forward = forward,
                                .backward = xl_objective_backward};

static const xl_sink_op *add_mean(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets,
                                  xl_element_loss_settings settings) {
    element_loss_op *self =
        xl_add_sink(graph, &type, XL_ELEMENT_SCORES, XL_INPUTS(outputs, targets));
    self->settings = settings;
    return &self->sink;
}

xl_metric xl_op_average(xl_graph *graph, const char *name, xl_tensor *values) {
    const int sums =
        add_mean(graph, values, NULL, (xl_element_loss_settings){XL_FORMULA_identity})->first_sum;
    return (xl_metric){name, sums + XL_ELEMENT_LOSS, sums + XL_ELEMENT_COUNT};
}

void xl_op_minimise(xl_graph *graph, xl_tensor *values) {
    xl_op_element_loss(graph, values, NULL, (xl_element_loss_settings){XL_FORMULA_identity});
}

int xl_op_element_loss(xl_graph *graph, xl_tensor *outputs, xl_tensor *targets,
                       xl_element_loss_settings settings) {
    if (is_weighted(&settings))
        outputs = xl_op_reorder(graph, outputs, xl_channels_last(outputs->shape));
    if (targets)
        targets = xl_align_targets(graph, targets, outputs);
    const xl_sink_op *sink = add_mean(graph, outputs, targets, settings);
    xl_make_objective(graph, sink, XL_ELEMENT_LOSS, XL_ELEMENT_COUNT, xl_elements(outputs->shape));
    return sink->first_sum;
}
