// What schedulers share: their unit, and options with a value for each parameter group.
#include "worker/optim/scheduler.h"

#include <math.h>

const xl_kind xl_scheduler_kind = {"scheduler"};
const xl_kind xl_rate_function_kind = {"rate function"};

static xl_status parse_per_group(xl_arena *arena, const xl_option *option, const xl_node *node,
                                 const char *path, void *field) {
    XL_TRY(xl_numbers_option.parse(arena, option, node, path, field));
    if (node && ((const xl_numbers *)field)->count == 0)
        return xl_fail_at(node->origin, path, "the list is empty: give a number");
    return XL_OK;
}

static json_t *describe_per_group(const xl_option *option, const void *field) {
    const xl_numbers *list = field;
    return list->count == 1 ? json_real(list->items[0]) : xl_numbers_option.describe(option, field);
}

const xl_option_type xl_per_group_option = {"a number, or one for each parameter group,",
                                            parse_per_group, describe_per_group};

xl_status xl_check_group_options(const xl_scheduler *scheduler, int groups) {
    XL_FOR_OPTIONS (option, scheduler->object.component) {
        const void *field = (const char *)scheduler + option->offset;
        int count = 1;
        if (option->type == &xl_per_group_option)
            count = ((const xl_numbers *)field)->count;
        if (option->type == &xl_objects_option && option->kind == &xl_rate_function_kind)
            count = ((const xl_objects *)field)->count;
        if (count > 1 && count != groups)
            return xl_fail_option(
                scheduler, option->name,
                "has %d values, but the optimizer has %d parameter group%s: give "
                "one value, or one for each: the optimizer's own, then those of its `params`",
                count, groups, groups == 1 ? "" : "s");
    }
    return XL_OK;
}

bool xl_cycles_momentum(const xl_scheduler *scheduler) {
    if (!scheduler)
        return false;
    const xl_scheduler_type *type = xl_scheduler_type_of(scheduler);
    bool cycles = type->first_momentum && !isnan(type->first_momentum(scheduler, 0));
    for (int i = 0; i < scheduler->schedulers.count; i++)
        cycles |= xl_cycles_momentum((const xl_scheduler *)scheduler->schedulers.items[i]);
    return cycles;
}

xl_status xl_check_held_schedulers(const xl_object *holder) {
    XL_FOR_OPTIONS (option, holder->component) {
        if (option->kind != &xl_scheduler_kind)
            continue;
        void *field = (char *)holder + option->offset;
        const xl_objects held = option->type == &xl_objects_option
                                    ? *(xl_objects *)field
                                    : (xl_objects){field, *(xl_object **)field != NULL};
        for (int i = 0; i < held.count; i++) {
            if (!((const xl_scheduler_type *)held.items[i]->component)->rate)
                return xl_fail_option(held.items[i], NULL,
                                      "%s cannot run inside a plugin's scheduler: join the two "
                                      "with SequentialLR or ChainedScheduler",
                                      held.items[i]->component->name);
            XL_TRY(xl_check_held_schedulers(held.items[i]));
        }
    }
    return XL_OK;
}

bool xl_never_uses_length(const void *self) {
    return false;
}

double xl_rate_factor(const xl_object *function, int64_t count) {
    return ((const xl_rate_function_type *)function->component)->factor(function, count);
}

static xl_status hand_down_interval(const xl_scheduler *parent) {
    for (int i = 0; i < parent->schedulers.count; i++) {
        xl_scheduler *child = (xl_scheduler *)parent->schedulers.items[i];
        if (xl_option_given(child, "interval") && child->interval != parent->interval)
            return xl_fail_option(child, "interval",
                                  "differs from the outer scheduler's: leave it out");
        child->interval = parent->interval;
        XL_TRY(hand_down_interval(child));
    }
    return XL_OK;
}

static xl_status refuse_counts(const xl_scheduler *scheduler, const xl_scheduler *outermost) {
    const xl_scheduler_type *type = xl_scheduler_type_of(scheduler);
    const char *option = type->counted_option ? type->counted_option(scheduler) : NULL;
    if (option)
        return xl_fail_option(
            scheduler, option,
            "could count steps or epochs: add `interval: step` or `interval: epoch`%s",
            scheduler == outermost ? "" : " to the outermost scheduler");
    for (int i = 0; i < scheduler->schedulers.count; i++)
        XL_TRY(refuse_counts((const xl_scheduler *)scheduler->schedulers.items[i], outermost));
    return XL_OK;
}

xl_status xl_settle_interval(xl_scheduler *outermost) {
    if (!xl_option_given(outermost, "interval"))
        XL_TRY(refuse_counts(outermost, outermost));
    return hand_down_interval(outermost);
}
