// Layer norm and RMS norm. The backward pass also adds the gradient that a residual path has left.
#include "worker/graph/column_sums.h"
#include "worker/graph/ops/fusion.h"
#include "worker/graph/ops/sequence.h"

enum { X, WEIGHT, BIAS };

typedef struct {
    xl_op op;
    xl_layer_norm_settings settings;
    int64_t rows;
    xl_buffer *statistics;
} layer_norm_op;

static void forward(xl_op *op, xl_lowering *lowering) {
    layer_norm_op *self = (layer_norm_op *)op;
    const int64_t width = self->settings.width;
    self->statistics = xl_scratch(lowering, 2 * self->rows, XL_F32);
    xl_layer_norm_args *args = XL_EMIT(
        lowering, layer_norm, op->output->dtype, xl_row_grid(self->rows, width), .width = width,
        .epsilon = (float)self->settings.epsilon, .centred = self->settings.centred);
    xl_bind(lowering, &args->x, op->inputs[X]->buffer);
    xl_bind(lowering, &args->weight, xl_values(op->inputs[WEIGHT]));
    xl_bind(lowering, &args->bias, xl_values(op->inputs[BIAS]));
    xl_bind(lowering, &args->y, xl_output_buffer(lowering, op, op->inputs[X]->buffer));
    xl_bind(lowering, &args->statistics, self->statistics);
}

static void emit_parameter_gradients(const layer_norm_op *self, xl_lowering *lowering) {
    const xl_op *op = &self->op;
    const xl_grid grid = xl_slab_grid(lowering, self->rows, self->settings.width);
    xl_buffer *sums[BIAS + 1] = {0};
    for (int i = WEIGHT; i <= BIAS; i++)
        sums[i] = xl_partial_gradient(lowering, op->inputs[i], grid);
    if (!sums[WEIGHT] && !sums[BIAS])
        return;
    xl_layer_norm_parameters_args *args =
        XL_EMIT(lowering, layer_norm_parameters, op->output->dtype, grid, .width = grid.columns);
    xl_bind(lowering, &args->x, op->inputs[X]->buffer);
    xl_bind(lowering, &args->dy, op->output->gradient);
    xl_bind(lowering, &args->statistics, self->statistics);
    xl_bind(lowering, &args->weight_sums, sums[WEIGHT]);
    xl_bind(lowering, &args->bias_sums, sums[BIAS]);
    for (int i = WEIGHT; i <= BIAS; i++)
        xl_add_partial_gradient(lowering, op->inputs[i], grid, sums[i]);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    const layer_norm_op *self = (layer_norm_op *)op;
    xl_tensor *x = op->inputs[X];
    emit_parameter_gradients(self, lowering);
    xl_buffer *dx = xl_gradient_buffer(lowering, x, op->output->gradient);
    if (!dx)
        return;
    const int64_t width = self->settings.width;
    xl_layer_norm_backward_args *args =
        XL_EMIT(lowering, layer_norm_backward, x->dtype, xl_row_grid(self->rows, width),
                .width = width, .centred = self->settings.centred);
    xl_bind(lowering, &args->x, x->buffer);
    xl_bind(lowering, &args->dy, op->output->gradient);
    xl_bind(lowering, &args->earlier, x->gradient);
    xl_bind(lowering, &args->weight, xl_values(op->inputs[WEIGHT]));
    xl_bind(lowering, &args->statistics, self->statistics);
    xl_bind(lowering, &args->dx, dx);
    x->gradient = dx;
}

static const xl_op_type type = {"layer norm", sizeof(layer_norm_op), .forward = forward,
                                .backward = backward};

xl_tensor *xl_op_layer_norm(xl_graph *graph, xl_tensor *x, xl_layer_norm_settings settings) {
    x = xl_op_reorder(graph, x, 1);
    layer_norm_op *self = xl_add_op(graph, &type, *x, XL_INPUTS(x, settings.weight, settings.bias));
    self->settings = settings;
    self->rows = xl_elements(x->shape) / settings.width;
    return self->op.output;
}
