// Composes the update of an optimizer that has no kernel of its own.
#include "worker/optim/groups.h"

const xl_kind xl_optimizer_kind = {"optimizer"};

static xl_update compose(const xl_optimizer *optimizer, xl_expression *expression) {
    xl_update update = xl_begin_update(expression);
    if (optimizer->maximize)
        update.gradient = xl_term_function(&update, update.gradient, XL_FUNCTION_scale, -1);
    xl_type_of_optimizer(optimizer)->compose(optimizer, &update);
    return update;
}

xl_status xl_check_optimizer(const xl_optimizer *optimizer) {
    xl_expression expression;
    for (int group = 0; group < xl_count_groups(optimizer); group++) {
        const xl_optimizer *own = xl_group_optimizer(optimizer, group);
        if (xl_type_of_optimizer(own)->compose && compose(own, &expression).overflowed)
            return xl_fail_option(own, NULL,
                                  "the update of %s passes the limit of %d terms or of %d scalars: "
                                  "work out more of it in `scalars`, and use each term again",
                                  own->object.component->name, XL_MAX_TERMS - XL_GIVEN_TERMS,
                                  XL_MAX_UPDATE_SCALARS);
    }
    return XL_OK;
}

int xl_compose_update(const xl_optimizer *optimizer, xl_expression *expression) {
    const xl_update update = compose(optimizer, expression);
    return xl_end_update(&update);
}
