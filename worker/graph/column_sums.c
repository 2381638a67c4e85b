// Gathers small column sums into calls of the kernel that does many.
#include "worker/graph/column_sums.h"

#include "worker/graph/ops/fusion.h"

struct xl_deferred_sums {
    xl_column_sums_args args;
    xl_buffer *matrices[XL_MAX_COLUMN_SUMS], *sums[XL_MAX_COLUMN_SUMS];
    int64_t columns;
};

void xl_defer_column_sums(xl_lowering *lowering, xl_buffer *matrix, xl_dtype dtype, int64_t rows,
                          int64_t width, xl_buffer *sums) {
    if (!lowering->deferred)
        lowering->deferred = XL_NEW(lowering->heap->arena, struct xl_deferred_sums);
    struct xl_deferred_sums *self = lowering->deferred;
    const int index = self->args.count++;
    self->args.items[index] = (xl_column_sum_item){
        .first = self->columns, .rows = rows, .width = width, .bf16 = dtype == XL_BF16};
    self->matrices[index] = matrix;
    self->sums[index] = sums;
    self->columns += xl_round_up(width, XL_COLUMN_SUM_SPACING);
    if (self->args.count == XL_MAX_COLUMN_SUMS)
        xl_emit_deferred_sums(lowering);
}

void xl_emit_deferred_sums(xl_lowering *lowering) {
    struct xl_deferred_sums *self = lowering->deferred;
    if (!self)
        return;
    lowering->deferred = NULL;
    const xl_call call = {.kind = XL_CALL_KERNEL,
                          .id = XL_KERNEL_column_sums,
                          .grid = {1, self->columns, .slabs = 1},
                          .args = &self->args};
    xl_column_sums_args *args = xl_emit_call(lowering, call, sizeof *args);
    for (int i = 0; i < args->count; i++) {
        xl_bind(lowering, &args->items[i].matrix, self->matrices[i]);
        xl_bind(lowering, &args->items[i].sums, self->sums[i]);
    }
}

bool xl_is_sole_gradient(const xl_tensor *variable) {
    return variable->variable && variable->uses == 1 && !variable->gradient;
}

xl_buffer *xl_partial_gradient(xl_lowering *lowering, const xl_tensor *variable, xl_grid slabs) {
    if (variable && variable->needs_gradient && slabs.slabs > 1)
        return xl_scratch(lowering, slabs.slabs * slabs.columns, XL_F32);
    return xl_gradient_buffer(lowering, variable, NULL);
}

void xl_add_partial_gradient(xl_lowering *lowering, xl_tensor *variable, xl_grid slabs,
                             xl_buffer *partials) {
    xl_buffer *gradient = partials;
    if (partials && slabs.slabs > 1) {
        gradient = xl_gradient_buffer(lowering, variable, NULL);
        if (xl_is_sole_gradient(variable))
            xl_defer_column_sums(lowering, partials, XL_F32, slabs.slabs, slabs.columns, gradient);
        else
            xl_emit_column_sums(lowering, partials, xl_partials_grid(slabs), gradient);
    }
    xl_add_gradient(lowering, variable, gradient);
}
