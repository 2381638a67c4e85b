// Converts steps to a scheduler's unit.
#include "worker/optim/scheduler.h"

#include "core/numbers.h"

const xl_kind xl_scheduler_kind = {"scheduler"};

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

xl_status xl_settle_interval(xl_scheduler *outermost) {
    const xl_scheduler_type *type = (const xl_scheduler_type *)outermost->object.component;
    const char *option = type->counted_option ? type->counted_option(outermost) : NULL;
    if (option && !xl_option_given(outermost, "interval"))
        return xl_fail_option(
            outermost, option,
            "could count steps or epochs: add `interval: step` or `interval: epoch`");
    return hand_down_interval(outermost);
}

double xl_learning_rate(const xl_scheduler *scheduler, double base_rate, int64_t step,
                        xl_run_length length) {
    if (!scheduler)
        return base_rate;
    const int64_t unit = scheduler->interval == XL_EACH_EPOCH ? length.steps_per_epoch : 1;
    return ((const xl_scheduler_type *)scheduler->object.component)
        ->rate(scheduler, base_rate, step / unit, xl_divide_up(length.steps, unit));
}
