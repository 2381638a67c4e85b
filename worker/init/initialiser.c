// Chooses what sets each variable, and moves the values to the device.
#include "worker/init/initialiser.h"

#include "core/memory.h"
#include "worker/init/draws.h"
#include "worker/weights/freeze.h"

const xl_kind xl_initialiser_kind = {"initialiser"};

static const xl_initialiser_type *type_of(const xl_initialiser *entry) {
    return (const xl_initialiser_type *)entry->object.component;
}

static bool matches(const xl_initialiser *entry, const xl_variable *variable) {
    return xl_selects_parameter(entry->params, entry->ndim, variable);
}

// NULL if none matches.
static const xl_initialiser *last_match(xl_objects init, const xl_variable *variable) {
    for (int i = init.count - 1; i >= 0; i--)
        if (matches((const xl_initialiser *)init.items[i], variable))
            return (const xl_initialiser *)init.items[i];
    return NULL;
}

static xl_status check_matches(const xl_initialiser *entry, const xl_variables *variables) {
    for (int i = 0; i < entry->params.count; i++)
        XL_TRY(xl_check_parameter_glob(entry, "params", entry->params.items[i], variables));
    for (int i = 0; i < variables->all.count; i++)
        if (matches(entry, variables->all.items[i]))
            return XL_OK;
    return xl_fail_option(
        entry, "ndim",
        "no parameter that `params` names has so many dimensions: correct or remove it");
}

static xl_status check_shape(const xl_initialiser *entry, const xl_variable *variable) {
    const xl_initialiser_type *type = type_of(entry);
    const int rank = variable->shape.rank;
    if (rank < type->min_ndim || (type->max_ndim && rank > type->max_ndim))
        return xl_fail_option(
            entry, "params",
            "%s has the shape %s, but %s needs at %s %d dimensions: narrow the glob, or add `ndim`",
            variable->name, xl_shape_text(variable->shape).text, type->component.name,
            rank < type->min_ndim ? "least" : "most",
            rank < type->min_ndim ? type->min_ndim : type->max_ndim);
    return type->check ? type->check(entry, variable->name, variable->shape) : XL_OK;
}

xl_status xl_check_init(xl_objects init, const xl_variables *variables) {
    for (int i = 0; i < init.count; i++)
        XL_TRY(check_matches((const xl_initialiser *)init.items[i], variables));
    for (int i = 0; i < variables->all.count; i++) {
        const xl_initialiser *entry = last_match(init, variables->all.items[i]);
        if (entry)
            XL_TRY(check_shape(entry, variables->all.items[i]));
    }
    return XL_OK;
}

static xl_status initialise(xl_fresh_tensor *tensor, const xl_initialiser *entry,
                            const xl_variable *variable, xl_device *device) {
    XL_TRY(xl_allocate_pages(tensor->arena, variable->values->bytes, variable->name,
                             (void **)&tensor->values));
    if (!entry) {
        xl_fill_as_declared(tensor, variable->initial);
    } else {
        XL_TRY(type_of(entry)->fill(entry, tensor));
        if (!xl_all_finite(tensor->values, xl_elements(tensor->shape)))
            return xl_fail_option(
                entry, NULL, "gives %s values that are not finite in fp32: choose smaller ones",
                variable->name);
    }
    return xl_write_variable(variable, device, tensor->values);
}

xl_status xl_initialise_variables(xl_objects init, const xl_variables *variables, xl_device *device,
                                  uint64_t seed) {
    xl_status status = XL_OK;
    for (int i = 0; i < variables->all.count && status == XL_OK; i++) {
        const xl_variable *variable = variables->all.items[i];
        const xl_initialiser *entry = last_match(init, variable);
        const xl_initial_values initial = variable->initial;
        if (variable->loaded ||
            (!entry && initial.low == 0 && initial.high == 0 && initial.std == 0))
            continue; // device memory starts zeroed
        xl_fresh_tensor tensor = {variable->name, variable->shape, .arena = xl_arena_new(),
                                  .seed = seed};
        status = initialise(&tensor, entry, variable, device);
        xl_arena_free(tensor.arena);
    }
    return status;
}
