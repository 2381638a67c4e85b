// Converts between fp32 and the compute type.
#include "worker/graph/ops/rounding.h"

#include "worker/graph/lowering.h"

static void narrow(xl_op *op, xl_lowering *lowering) {
    xl_narrow_args *args = XL_EMIT(lowering, narrow, op->output->dtype,
                                   xl_flat_grid(xl_elements(op->output->shape)), 0);
    xl_bind(lowering, &args->wide, op->inputs[0]->buffer);
    xl_bind(lowering, &args->narrow, xl_output_buffer(lowering, op, NULL));
}

static void widen(xl_op *op, xl_lowering *lowering) {
    xl_widen_args *args = XL_EMIT(lowering, widen, op->inputs[0]->dtype,
                                  xl_flat_grid(xl_elements(op->output->shape)), 0);
    xl_bind(lowering, &args->narrow, op->inputs[0]->buffer);
    xl_bind(lowering, &args->wide, xl_output_buffer(lowering, op, NULL));
}

static const xl_op_type round_op = {"rounding", sizeof(xl_op), .forward = narrow};
static const xl_op_type widen_op = {"widening", sizeof(xl_op), .forward = widen};

static xl_tensor *convert(xl_graph *graph, const xl_op_type *type, xl_tensor *x, xl_dtype dtype) {
    const xl_op *op = xl_add_op(graph, type, *x, XL_INPUTS(x));
    op->output->dtype = dtype;
    op->output->needs_gradient = false;
    return op->output;
}

xl_tensor *xl_op_round(xl_graph *graph, xl_tensor *x) {
    return convert(graph, &round_op, x, graph->variables->compute_dtype);
}

xl_tensor *xl_op_unround(xl_graph *graph, xl_tensor *x) {
    if (x->producer && x->producer->type == &round_op)
        return x->producer->inputs[0];
    return x->dtype == XL_F32 ? x : convert(graph, &widen_op, x, XL_F32);
}
