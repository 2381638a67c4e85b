// Batch norm, which absorbs a following addition or max pool, and ReLU, so that their inputs are
// never stored.
#include "worker/graph/ops/fusion.h"

enum { X, WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VARIANCE, BATCHES_TRACKED, RESIDUAL };

typedef struct {
    xl_pool_op pool; // its shape and winners are set only if `pooled`
    bool pooled, relu;
    bool fixed; // it normalises by the running statistics
    double epsilon, momentum;
    xl_norm_group group;
    int64_t statistics; // its place among the graph's, or -1 if it tracks none
    xl_buffer *table, *picked;
} batch_norm_op;

static bool absorb(xl_op *op, const xl_op *next) {
    batch_norm_op *self = (batch_norm_op *)op;
    const bool plain = !self->pooled && !op->inputs[RESIDUAL];
    if (next->type == &xl_residual_op && plain && !self->relu) {
        op->inputs[RESIDUAL] = next->inputs[next->inputs[0] == op->output];
        return true;
    }
    if (next->type == &xl_max_pool_op && plain) {
        self->pooled = true;
        self->pool.shape = ((const xl_pool_op *)next)->shape;
        return true;
    }
    self->relu |= next->type == &xl_relu_op; // it commutes with a max pool
    return next->type == &xl_relu_op;
}

static int64_t rows_of(const batch_norm_op *self, const xl_tensor *tensor) {
    return xl_elements(tensor->shape) / self->group.channels;
}

static int64_t statistics_floats(const batch_norm_op *self) {
    return 2 * self->group.channels + 1;
}

static xl_buffer *statistics_in(const batch_norm_op *self, xl_lowering *lowering, xl_buffer *sums) {
    if (self->statistics < 0)
        return NULL;
    return xl_floats(lowering, sums, lowering->statistics_offset + self->statistics,
                     statistics_floats(self));
}

// Turns `partials` into `totals`, if given; then `totals` or the running statistics into the table.
static void emit_coefficients(batch_norm_op *self, xl_lowering *lowering, int64_t slabs,
                              xl_buffer *partials, xl_buffer *totals, bool writes_table) {
    xl_tensor *const *inputs = self->pool.op.inputs;
    const xl_grid grid = {.rows = slabs, .columns = self->group.channels, .slabs = 1};
    xl_batch_norm_coefficients_args *args =
        XL_EMIT(lowering, batch_norm_coefficients, inputs[X]->dtype, grid, .group = self->group,
                .epsilon = self->epsilon);
    xl_bind(lowering, &args->partials, partials);
    xl_bind(lowering, &args->x, inputs[X]->buffer);
    xl_bind(lowering, &args->totals, totals);
    if (!writes_table)
        return;
    xl_bind(lowering, &args->running_mean, xl_values(inputs[RUNNING_MEAN]));
    xl_bind(lowering, &args->running_variance, xl_values(inputs[RUNNING_VARIANCE]));
    xl_bind(lowering, &args->weight, xl_values(inputs[WEIGHT]));
    xl_bind(lowering, &args->bias, xl_values(inputs[BIAS]));
    xl_bind(lowering, &args->table, self->table);
    xl_bind(lowering, &args->statistics, statistics_in(self, lowering, lowering->sums));
}

static void emit_batch_statistics(batch_norm_op *self, xl_lowering *lowering) {
    const xl_tensor *x = self->pool.op.inputs[X];
    const int64_t channels = self->group.channels;
    const xl_grid grid = xl_slab_grid(lowering, rows_of(self, x), channels);
    xl_buffer *partials = xl_scratch(lowering, grid.slabs * 2 * channels, XL_F32);
    xl_buffer *totals = xl_scratch(lowering, 2 * channels, XL_F64);
    xl_batch_norm_moments_args *args =
        XL_EMIT(lowering, batch_norm_moments, x->dtype, grid, .group = self->group);
    xl_bind(lowering, &args->x, x->buffer);
    xl_bind(lowering, &args->partials, partials);
    emit_coefficients(self, lowering, grid.slabs, partials, totals, !self->group.across_ranks);
    if (!self->group.across_ranks)
        return;
    xl_emit_start_sum(lowering, totals, XL_F64);
    xl_emit_finish_sums(lowering);
    emit_coefficients(self, lowering, 1, NULL, totals, true);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    batch_norm_op *self = (batch_norm_op *)op;
    const xl_tensor *x = op->inputs[X];
    self->table = xl_scratch(lowering, XL_NORM_ROWS * self->group.channels, XL_F32);
    if (!self->fixed)
        emit_batch_statistics(self, lowering);
    else
        emit_coefficients(self, lowering, 1, NULL, NULL, true);

    if (self->pooled) {
        if (op->output->needs_gradient)
            self->picked = xl_scratch(lowering, xl_elements(op->output->shape), x->dtype);
        xl_max_pool_args *args = xl_emit_max_pool(&self->pool, lowering);
        args->relu = self->relu;
        xl_bind(lowering, &args->norm, self->table);
        xl_bind(lowering, &args->picked, self->picked);
        return;
    }
    xl_batch_norm_apply_args *args = XL_EMIT(lowering, batch_norm_apply, x->dtype,
                                             xl_matrix_grid(rows_of(self, x), self->group.channels),
                                             .group = self->group, .relu = self->relu);
    xl_bind(lowering, &args->x, x->buffer);
    xl_bind(lowering, &args->table, self->table);
    xl_bind(lowering, &args->residual, xl_values(op->inputs[RESIDUAL]));
    xl_bind(lowering, &args->y, xl_output_buffer(lowering, op, x->buffer));
}

// Gives the weight and bias their gradients, and returns this rank's totals.
static xl_buffer *emit_gradient_totals(batch_norm_op *self, xl_lowering *lowering, xl_buffer *dy,
                                       bool relu) {
    xl_tensor *const *inputs = self->pool.op.inputs;
    const xl_tensor *y = self->pool.op.output;
    const int64_t channels = self->group.channels;
    const xl_grid grid = xl_slab_grid(lowering, rows_of(self, y), channels);
    xl_buffer *partials = xl_scratch(lowering, grid.slabs * 2 * channels, XL_F32);
    xl_batch_norm_gradient_sums_args *sums =
        XL_EMIT(lowering, batch_norm_gradient_sums, y->dtype, grid, .channels = channels,
                .output_plane = xl_elements_from(y->shape, 2), .relu = relu);
    xl_bind(lowering, &sums->x, self->pooled ? self->picked : inputs[X]->buffer);
    xl_bind(lowering, &sums->dy, dy);
    xl_bind(lowering, &sums->table, self->table);
    xl_bind(lowering, &sums->partials, partials);

    xl_buffer *totals = xl_scratch(lowering, 2 * channels, XL_F32);
    xl_buffer *weight_gradient = xl_gradient_buffer(lowering, inputs[WEIGHT], NULL);
    xl_buffer *bias_gradient = xl_gradient_buffer(lowering, inputs[BIAS], NULL);
    xl_batch_norm_gradient_totals_args *args = XL_EMIT(
        lowering, batch_norm_gradient_totals, XL_F32, xl_partials_grid(grid), .channels = channels);
    xl_bind(lowering, &args->partials, partials);
    xl_bind(lowering, &args->table, self->table);
    xl_bind(lowering, &args->totals, totals);
    xl_bind(lowering, &args->weight_gradient, weight_gradient);
    xl_bind(lowering, &args->bias_gradient, bias_gradient);
    xl_add_gradient(lowering, inputs[WEIGHT], weight_gradient);
    xl_add_gradient(lowering, inputs[BIAS], bias_gradient);
    return totals;
}

static bool tiles_input(const xl_pool_axis *axis) {
    return axis->padding == 0 && axis->dilation == 1 &&
           (int64_t)axis->stride.value == axis->extent &&
           (int64_t)axis->output.value * axis->extent == (int64_t)axis->input.value;
}

static void backward(xl_op *op, xl_lowering *lowering) {
    batch_norm_op *self = (batch_norm_op *)op;
    xl_tensor *x = op->inputs[X];
    xl_tensor *residual = op->inputs[RESIDUAL];
    // Without a residual, the kernels can tell from x where the ReLU was open.
    const bool relu = self->relu && !residual;
    xl_buffer *dy = op->output->gradient;
    if (self->relu && residual)
        dy = xl_emit_activation_backward(lowering, op->output, XL_RELU_ACTIVATION,
                                         op->output->buffer);
    if (residual && residual->needs_gradient)
        xl_add_gradient(lowering, residual, dy);
    const bool trained = op->inputs[WEIGHT] &&
                         (op->inputs[WEIGHT]->needs_gradient || op->inputs[BIAS]->needs_gradient);
    xl_buffer *totals =
        trained || !self->fixed ? emit_gradient_totals(self, lowering, dy, relu) : NULL;
    xl_buffer *dx = xl_gradient_buffer(lowering, x, x->buffer);
    if (!dx)
        return;
    if (self->fixed) { // no gradient flows through the statistics, so the totals are zeros
        totals = xl_heap_reserve(lowering->heap, XL_DEVICE_MEMORY,
                                 2 * self->group.channels * sizeof(float));
    } else if (self->group.across_ranks) {
        xl_emit_start_sum(lowering, totals, XL_F32);
        xl_emit_finish_sums(lowering);
    }
    const bool tiled = self->pool.winners && tiles_input(&self->pool.shape.down) &&
                       tiles_input(&self->pool.shape.across);
    xl_batch_norm_backward_args *args =
        XL_EMIT(lowering, batch_norm_backward, x->dtype,
                xl_matrix_grid(rows_of(self, tiled ? op->output : x), self->group.channels),
                .group = self->group, .relu = relu, .pool = self->pool.shape, .tiled = tiled);
    xl_bind(lowering, &args->x, x->buffer);
    xl_bind(lowering, &args->dy, dy);
    xl_bind(lowering, &args->table, self->table);
    xl_bind(lowering, &args->totals, totals);
    xl_bind(lowering, &args->winners, self->pool.winners);
    xl_bind(lowering, &args->dx, dx);
    xl_add_gradient(lowering, x, dx);
}

static void commit(xl_op *op, xl_lowering *lowering) {
    const batch_norm_op *self = (batch_norm_op *)op;
    if (self->statistics < 0)
        return;
    xl_batch_norm_commit_args *args =
        XL_EMIT(lowering, batch_norm_commit, XL_F32, xl_row_grid(1, self->group.channels),
                .channels = self->group.channels,
                .momentum = isnan(self->momentum) ? -1 : (float)self->momentum);
    xl_bind(lowering, &args->statistics, statistics_in(self, lowering, lowering->totals));
    xl_bind(lowering, &args->running_mean, op->inputs[RUNNING_MEAN]->buffer);
    xl_bind(lowering, &args->running_variance, op->inputs[RUNNING_VARIANCE]->buffer);
    xl_bind(lowering, &args->batches_tracked, op->inputs[BATCHES_TRACKED]->buffer);
    xl_bind(lowering, &args->control, lowering->control);
}

static const xl_op_type type = {"batch norm",       sizeof(batch_norm_op), .absorb = absorb,
                                .forward = forward, .backward = backward,  .commit = commit};

xl_tensor *xl_op_batch_norm(xl_graph *graph, xl_tensor *x, const xl_batch_norm_settings *settings) {
    x = xl_op_reorder(graph, x, xl_channels_last(x->shape));
    batch_norm_op *self =
        xl_add_op(graph, &type, *x,
                  XL_INPUTS(x, settings->weight, settings->bias, settings->running_mean,
                            settings->running_variance, settings->batches_tracked));
    self->epsilon = settings->epsilon;
    self->momentum = settings->momentum;
    self->group = (xl_norm_group){x->shape.size[1], xl_elements_from(x->shape, 2),
                                  settings->sync && graph->batch_spans_ranks};
    graph->has_rank_statistics |= !settings->sync;
    const xl_tensor *own = settings->weight ? settings->weight : settings->running_mean;
    self->fixed = settings->running_mean && (!graph->training || own->variable->frozen);
    self->statistics = -1;
    if (settings->running_mean && !self->fixed) {
        self->statistics = graph->statistics;
        graph->statistics += statistics_floats(self);
    }
    return self->pool.op.output;
}
