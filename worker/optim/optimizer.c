// Puts an optimizer into a step.
#include "worker/optim/optimizer.h"

const xl_kind xl_optimizer_kind = {"optimizer"};

static const xl_optimizer_type *type_of(const xl_optimizer *optimizer) {
    return (const xl_optimizer_type *)optimizer->object.component;
}

void xl_emit_update(const xl_optimizer *optimizer, xl_lowering *lowering) {
    const xl_variables *variables = lowering->graph->variables;
    const xl_call call = {.kind = XL_CALL_KERNEL,
                          .id = type_of(optimizer)->kernel,
                          .dtype = variables->compute_dtype,
                          .grid = xl_flat_grid(variables->parameter_floats),
                          .args = &(xl_update_args){0}};
    xl_update_args *args = xl_emit_call(lowering, call, sizeof *args);
    xl_bind(lowering, &args->weights, variables->values);
    xl_bind(lowering, &args->rounded, variables->rounded);
    xl_bind(lowering, &args->gradient, lowering->totals);
    for (int i = 0; i < type_of(optimizer)->slots(optimizer); i++)
        xl_bind(lowering, &args->slots[i],
                xl_heap_reserve(lowering->heap, XL_DEVICE_MEMORY,
                                variables->parameter_floats * sizeof(float)));
    xl_bind(lowering, &args->scalars, lowering->optimizer_scalars);
    xl_bind(lowering, &args->control, lowering->control);
}

void xl_write_optimizer_scalars(const xl_optimizer *optimizer, double rate, int64_t step,
                                xl_ticket *ticket) {
    type_of(optimizer)->scalars(optimizer, rate, step, ticket->optimizer);
}
