// Appends calls to a program and tracks their buffers.
#include "worker/graph/lowering.h"

void *xl_emit_call(xl_lowering *lowering, xl_call call, size_t args_bytes) {
    xl_arena *arena = lowering->heap->arena;
    call.time = lowering->time;
    call.scope = lowering->scope;
    call.args = xl_duplicate(arena, call.args, args_bytes);
    XL_PUSH(arena, lowering->program->calls, xl_duplicate(arena, &call, sizeof call));
    return call.args;
}

void xl_bind(xl_lowering *lowering, void *field, xl_buffer *buffer) {
    if (!buffer)
        return;
    XL_PUSH(lowering->heap->arena, lowering->bindings, {field, buffer});
    while (buffer->parent)
        buffer = buffer->parent;
    buffer->last_call = lowering->program->calls.count - 1;
    if (buffer->first_call < 0)
        buffer->first_call = buffer->last_call;
}

xl_grid xl_slab_grid(const xl_lowering *lowering, int64_t rows, int64_t columns) {
    const int64_t slabs = xl_min(xl_max(rows / 128, 1), lowering->backend->max_slabs);
    return (xl_grid){.rows = rows, .columns = columns, .slabs = slabs};
}

xl_buffer *xl_scratch(xl_lowering *lowering, int64_t elements, xl_dtype dtype) {
    xl_buffer *buffer = XL_NEW(lowering->heap->arena, xl_buffer);
    *buffer =
        (xl_buffer){.bytes = elements * xl_dtype_bytes(dtype), .scratch = true, .first_call = -1};
    XL_PUSH(lowering->heap->arena, lowering->scratch, buffer);
    return buffer;
}

static xl_buffer *scratch_like(xl_lowering *lowering, const xl_tensor *tensor,
                               xl_buffer *overwritable) {
    const int64_t rows = tensor->variable ? tensor->variable->stored_rows : tensor->shape.size[0];
    xl_buffer *buffer = xl_scratch(
        lowering, xl_elements(XL_SHAPE(rows, xl_elements_from(tensor->shape, 1))), tensor->dtype);
    if (overwritable && overwritable->bytes == buffer->bytes)
        buffer->may_overwrite = overwritable;
    return buffer;
}

xl_buffer *xl_output_buffer(xl_lowering *lowering, xl_op *op, xl_buffer *overwritable) {
    op->output->buffer = scratch_like(lowering, op->output, overwritable);
    return op->output->buffer;
}

xl_buffer *xl_floats(xl_lowering *lowering, xl_buffer *parent, int64_t first, int64_t count) {
    return xl_slice(lowering->heap, parent, first * sizeof(float), count * sizeof(float));
}

xl_buffer *xl_values(const xl_tensor *tensor) {
    return tensor ? tensor->buffer : NULL;
}

xl_buffer *xl_rounded_values(const xl_tensor *tensor) {
    return tensor && tensor->variable ? tensor->variable->rounded : xl_values(tensor);
}

xl_buffer *xl_gradient_buffer(xl_lowering *lowering, const xl_tensor *tensor,
                              xl_buffer *overwritable) {
    if (!tensor || !tensor->needs_gradient)
        return NULL;
    if (tensor->variable && !tensor->gradient)
        return xl_floats(lowering, lowering->sums, tensor->variable->offset,
                         xl_elements(tensor->shape));
    return scratch_like(lowering, tensor, overwritable);
}

void xl_add_gradient(xl_lowering *lowering, xl_tensor *tensor, xl_buffer *contribution) {
    if (!contribution)
        return;
    xl_buffer *earlier = tensor->gradient;
    if (!earlier) {
        tensor->gradient = contribution;
        return;
    }
    if (!tensor->variable) // another tensor may share the earlier buffer
        tensor->gradient = scratch_like(lowering, tensor, earlier);
    xl_add_args *args =
        XL_EMIT(lowering, add, tensor->dtype, xl_flat_grid(xl_elements(tensor->shape)), 0);
    xl_bind(lowering, &args->a, earlier);
    xl_bind(lowering, &args->b, contribution);
    xl_bind(lowering, &args->sum, tensor->gradient);
}

static xl_sum_args *emit_start(xl_lowering *lowering, xl_call_kind kind, xl_buffer *buffer,
                               xl_dtype dtype) {
    xl_sum_args sum = {.count = (int64_t)(buffer->bytes / xl_dtype_bytes(dtype))};
    xl_sum_args *args =
        xl_emit_call(lowering, (xl_call){.kind = kind, .dtype = dtype, .args = &sum}, sizeof sum);
    xl_bind(lowering, &args->data, buffer);
    return args;
}

xl_matmul_args *xl_emit_product(xl_lowering *lowering, xl_dtype dtype, xl_matmul_args shape,
                                xl_buffer *a, xl_buffer *b, xl_buffer *c) {
    const xl_call call = {
        .kind = XL_CALL_ROUTINE, .id = XL_ROUTINE_matmul, .dtype = dtype, .args = &shape};
    xl_matmul_args *args = xl_emit_call(lowering, call, sizeof shape);
    xl_bind(lowering, &args->a, a);
    xl_bind(lowering, &args->b, b);
    xl_bind(lowering, &args->c, c);
    return args;
}

void xl_emit_start_sum(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype) {
    emit_start(lowering, XL_CALL_START_SUM, buffer, dtype);
}

void xl_emit_start_gather(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype) {
    emit_start(lowering, XL_CALL_START_GATHER, buffer, dtype);
}

void xl_emit_start_broadcast(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype, int root) {
    emit_start(lowering, XL_CALL_START_BROADCAST, buffer, dtype)->root = root;
}

void xl_emit_finish_sums(xl_lowering *lowering) {
    xl_sum_args none = {0};
    xl_emit_call(lowering, (xl_call){.kind = XL_CALL_FINISH_SUMS, .args = &none}, sizeof none);
}
