// Group norm, which absorbs a following ReLU.
#include "worker/graph/ops/fusion.h"
#include "worker/graph/ops/spatial.h"

enum { X, WEIGHT, BIAS };

typedef struct {
    xl_op op;
    xl_group_shape shape;
    int64_t batch;
    double epsilon;
    bool relu;
    xl_buffer *tables;
} group_norm_op;

static bool absorb(xl_op *op, const xl_op *next) {
    ((group_norm_op *)op)->relu |= next->type == &xl_relu_op;
    return next->type == &xl_relu_op;
}

static xl_grid run_grid(const group_norm_op *self) {
    const int64_t runs = self->batch * self->shape.runs;
    return (xl_grid){runs * self->shape.run_length, self->shape.channels, .slabs = runs};
}

static xl_grid group_grid(const group_norm_op *self) {
    return xl_row_grid(self->batch * self->shape.groups, self->shape.channels / self->shape.groups);
}

static xl_grid pixel_grid(const group_norm_op *self) {
    return xl_matrix_grid(self->batch * self->shape.plane.value, self->shape.channels);
}

// That many rows of channels for each sample.
static xl_buffer *sample_rows(const group_norm_op *self, xl_lowering *lowering, int64_t rows) {
    return xl_scratch(lowering, self->batch * rows * self->shape.channels, XL_F32);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    group_norm_op *self = (group_norm_op *)op;
    const xl_tensor *x = op->inputs[X];
    xl_buffer *means = sample_rows(self, lowering, self->shape.runs);
    xl_buffer *squares = sample_rows(self, lowering, self->shape.runs);
    self->tables = sample_rows(self, lowering, XL_NORM_ROWS);
    xl_group_norm_moments_args *moments =
        XL_EMIT(lowering, group_norm_moments, x->dtype, run_grid(self), .shape = self->shape);
    xl_bind(lowering, &moments->x, x->buffer);
    xl_bind(lowering, &moments->means, means);
    xl_bind(lowering, &moments->squares, squares);

    xl_group_norm_tables_args *tables =
        XL_EMIT(lowering, group_norm_tables, XL_F32, group_grid(self), .shape = self->shape,
                .epsilon = (float)self->epsilon);
    xl_bind(lowering, &tables->means, means);
    xl_bind(lowering, &tables->squares, squares);
    xl_bind(lowering, &tables->weight, xl_values(op->inputs[WEIGHT]));
    xl_bind(lowering, &tables->bias, xl_values(op->inputs[BIAS]));
    xl_bind(lowering, &tables->tables, self->tables);

    xl_group_norm_apply_args *apply =
        XL_EMIT(lowering, group_norm_apply, x->dtype, pixel_grid(self), .shape = self->shape,
                .relu = self->relu);
    xl_bind(lowering, &apply->x, x->buffer);
    xl_bind(lowering, &apply->tables, self->tables);
    xl_bind(lowering, &apply->y, xl_output_buffer(lowering, op, x->buffer));
}

static void sum_into_gradient(const group_norm_op *self, xl_lowering *lowering, xl_buffer *partials,
                              xl_tensor *parameter) {
    xl_buffer *gradient = xl_gradient_buffer(lowering, parameter, NULL);
    if (gradient)
        xl_emit_column_sums(lowering, partials, xl_partials_grid(run_grid(self)), gradient);
    xl_add_gradient(lowering, parameter, gradient);
}

static void backward(xl_op *op, xl_lowering *lowering) {
    const group_norm_op *self = (group_norm_op *)op;
    xl_tensor *x = op->inputs[X];
    xl_buffer *sums = sample_rows(self, lowering, self->shape.runs);
    xl_buffer *products = sample_rows(self, lowering, self->shape.runs);
    xl_group_norm_gradient_sums_args *first =
        XL_EMIT(lowering, group_norm_gradient_sums, x->dtype, run_grid(self), .shape = self->shape,
                .relu = self->relu);
    xl_bind(lowering, &first->x, x->buffer);
    xl_bind(lowering, &first->dy, op->output->gradient);
    xl_bind(lowering, &first->tables, self->tables);
    xl_bind(lowering, &first->sums, sums);
    xl_bind(lowering, &first->products, products);
    sum_into_gradient(self, lowering, products, op->inputs[WEIGHT]);
    sum_into_gradient(self, lowering, sums, op->inputs[BIAS]);
    xl_buffer *dx = xl_gradient_buffer(lowering, x, op->output->gradient);
    if (!dx)
        return;

    xl_buffer *corrections = sample_rows(self, lowering, 2);
    xl_group_norm_corrections_args *second =
        XL_EMIT(lowering, group_norm_corrections, XL_F32, group_grid(self), .shape = self->shape);
    xl_bind(lowering, &second->sums, sums);
    xl_bind(lowering, &second->products, products);
    xl_bind(lowering, &second->tables, self->tables);
    xl_bind(lowering, &second->corrections, corrections);

    xl_group_norm_backward_args *third =
        XL_EMIT(lowering, group_norm_backward, x->dtype, pixel_grid(self), .shape = self->shape,
                .relu = self->relu);
    xl_bind(lowering, &third->x, x->buffer);
    xl_bind(lowering, &third->dy, op->output->gradient);
    xl_bind(lowering, &third->tables, self->tables);
    xl_bind(lowering, &third->corrections, corrections);
    xl_bind(lowering, &third->dx, dx);
    xl_add_gradient(lowering, x, dx);
}

static const xl_op_type type = {"group norm", sizeof(group_norm_op), .absorb = absorb,
                                .forward = forward, .backward = backward};

enum { RUN_LENGTH = 256 };

xl_tensor *xl_op_group_norm(xl_graph *graph, xl_tensor *x, xl_tensor *weight, xl_tensor *bias,
                            int64_t groups, double epsilon) {
    x = xl_op_reorder(graph, x, xl_channels_last(x->shape));
    const int64_t plane = xl_elements_from(x->shape, 2);
    group_norm_op *self = xl_add_op(graph, &type, *x, XL_INPUTS(x, weight, bias));
    self->shape = (xl_group_shape){x->shape.size[1], groups, xl_make_divisor(plane),
                                   xl_divide_up(plane, RUN_LENGTH), xl_min(plane, RUN_LENGTH)};
    self->batch = x->shape.size[0];
    self->epsilon = epsilon;
    return self->op.output;
}
