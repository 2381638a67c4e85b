// Puts an optimizer into a step.
#include "worker/optim/optimizer.h"

const xl_kind xl_optimizer_kind = {"optimizer"};

static const xl_optimizer_type *type_of(const xl_optimizer *optimizer) {
    return (const xl_optimizer_type *)optimizer->object.component;
}

static xl_update compose(const xl_optimizer *optimizer, xl_expression *expression) {
    xl_update update = xl_begin_update(expression);
    if (optimizer->maximize)
        update.gradient = xl_term_function(&update, update.gradient, XL_FUNCTION_scale, -1);
    type_of(optimizer)->compose(optimizer, &update);
    return update;
}

xl_status xl_check_optimizer(const xl_optimizer *optimizer) {
    xl_expression expression;
    if (type_of(optimizer)->compose && compose(optimizer, &expression).overflowed)
        return xl_fail_option(optimizer, NULL,
                              "the update of %s passes the limit of %d terms or of %d scalars: "
                              "work out more of it in `scalars`, and use each term again",
                              optimizer->object.component->name, XL_MAX_TERMS - XL_GIVEN_TERMS,
                              XL_MAX_UPDATE_SCALARS);
    return XL_OK;
}

typedef struct {
    xl_kernel kernel;
    int slots;
    xl_buffer *expression; // may be NULL
} formula;

static formula formula_of(const xl_optimizer *optimizer, xl_heap *heap) {
    const xl_optimizer_type *type = type_of(optimizer);
    if (!type->compose)
        return (formula){type->kernel, type->slots(optimizer)};
    xl_expression *expression = XL_NEW(heap->arena, xl_expression);
    const xl_update update = compose(optimizer, expression);
    const int slots = xl_end_update(&update);
    return (formula){XL_KERNEL_composed_update, slots,
                     xl_heap_constant(heap, expression, sizeof *expression)};
}

void xl_emit_update(const xl_optimizer *optimizer, xl_lowering *lowering) {
    const xl_variables *variables = lowering->graph->variables;
    const formula update = formula_of(optimizer, lowering->heap);
    const xl_call call = {.kind = XL_CALL_KERNEL,
                          .id = update.kernel,
                          .dtype = variables->compute_dtype,
                          .grid = xl_flat_grid(variables->parameter_floats),
                          .args = &(xl_update_args){0}};
    xl_update_args *args = xl_emit_call(lowering, call, sizeof *args);
    xl_bind(lowering, &args->weights, variables->values);
    xl_bind(lowering, &args->rounded, variables->rounded);
    xl_bind(lowering, &args->gradient, lowering->totals);
    for (int i = 0; i < update.slots; i++)
        xl_bind(lowering, &args->slots[i],
                xl_heap_reserve(lowering->heap, XL_DEVICE_MEMORY,
                                variables->parameter_floats * sizeof(float)));
    xl_bind(lowering, &args->scalars, lowering->optimizer_scalars);
    xl_bind(lowering, &args->control, lowering->control);
    xl_bind(lowering, &args->expression, update.expression);
}

void xl_write_optimizer_scalars(const xl_optimizer *optimizer, double rate, int64_t step,
                                xl_ticket *ticket) {
    type_of(optimizer)->scalars(optimizer, rate, step, ticket->optimizer);
}
