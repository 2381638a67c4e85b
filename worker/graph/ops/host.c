// Both ops keep their buffers out of the scratch memory, which only lasts for a pass.
#include "worker/graph/ops/host.h"

#include "worker/graph/ops/fusion.h"

static xl_buffer *reserve_output(xl_op *op, xl_lowering *lowering, xl_memory_kind kind) {
    xl_tensor *output = op->output;
    output->buffer = xl_heap_reserve(lowering->heap, kind,
                                     xl_elements(output->shape) * xl_dtype_bytes(output->dtype));
    return output->buffer;
}

static void ids_forward(xl_op *op, xl_lowering *lowering) {
    reserve_output(op, lowering, XL_DEVICE_MEMORY);
}

static const xl_op_type ids_type = {"host ids", sizeof(xl_op), .forward = ids_forward};

xl_tensor *xl_op_host_ids(xl_graph *graph, xl_shape shape) {
    const xl_op *op =
        xl_add_op(graph, &ids_type, (xl_tensor){.shape = shape, .dtype = XL_I32}, XL_INPUTS(NULL));
    op->output->ids = op->output;
    return op->output;
}

static void result_forward(xl_op *op, xl_lowering *lowering) {
    const xl_tensor *x = op->inputs[0];
    xl_widen_args *args =
        XL_EMIT(lowering, widen, x->dtype, xl_flat_grid(xl_elements(x->shape)), 0);
    xl_bind(lowering, &args->narrow, x->buffer);
    xl_bind(lowering, &args->wide, reserve_output(op, lowering, XL_MAILBOX_MEMORY));
}

static const xl_op_type result_type = {"host result", sizeof(xl_op), .is_sink = true,
                                       .forward = result_forward};

xl_tensor *xl_op_host_result(xl_graph *graph, xl_tensor *x) {
    const xl_op *op =
        xl_add_op(graph, &result_type, (xl_tensor){.shape = x->shape, .dtype = XL_F32},
                  XL_INPUTS(xl_op_reorder(graph, x, 1)));
    return op->output;
}
