// Softmax along one dimension.
#include "worker/graph/ops/fusion.h"

static xl_grid grid_of(const xl_tensor *y) {
    const int64_t width = y->shape.size[y->shape.rank - 1];
    return xl_row_grid(xl_elements(y->shape) / width, width);
}

static void forward(xl_op *op, xl_lowering *lowering) {
    const xl_grid grid = grid_of(op->output);
    xl_softmax_args *args =
        XL_EMIT(lowering, softmax, op->output->dtype, grid, .width = grid.columns);
    xl_bind(lowering, &args->x, op->inputs[0]->buffer);
    xl_bind(lowering, &args->y, xl_output_buffer(lowering, op, op->inputs[0]->buffer));
}

static void backward(xl_op *op, xl_lowering *lowering) {
    const xl_tensor *y = op->output;
    const xl_grid grid = grid_of(y);
    xl_buffer *dx = xl_gradient_buffer(lowering, op->inputs[0], y->gradient);
    xl_softmax_backward_args *args =
        XL_EMIT(lowering, softmax_backward, y->dtype, grid, .width = grid.columns);
    xl_bind(lowering, &args->y, y->buffer);
    xl_bind(lowering, &args->dy, y->gradient);
    xl_bind(lowering, &args->dx, dx);
    xl_add_gradient(lowering, op->inputs[0], dx);
}

static const xl_op_type type = {"softmax", sizeof(xl_op), .forward = forward, .backward = backward};

xl_tensor *xl_op_softmax(xl_graph *graph, xl_tensor *x, int dimension) {
    const int last = x->shape.rank - 1;
    int to_end[XL_MAX_RANK];
    int back[XL_MAX_RANK];
    for (int i = 0; i <= last; i++) {
        to_end[i] = i == last ? dimension : i + (i >= dimension);
        back[to_end[i]] = i;
    }
    x = xl_op_reorder(graph, xl_op_permute(graph, x, to_end), 1);
    const xl_op *op = xl_add_op(graph, &type, *x, XL_INPUTS(x));
    return xl_op_permute(graph, op->output, back);
}
