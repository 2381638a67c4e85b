// Converts steps to a scheduler's unit.
#include "worker/optim/scheduler.h"

#include "core/numbers.h"

const xl_kind xl_scheduler_kind = {"scheduler"};

xl_status xl_require_interval(const xl_scheduler *scheduler, const char *option) {
    if (xl_option_given(scheduler, option) && !xl_option_given(scheduler, "interval"))
        return xl_fail_option(
            scheduler, option,
            "could count steps or epochs: add `interval: step` or `interval: epoch`");
    return XL_OK;
}

double xl_learning_rate(const xl_scheduler *scheduler, double base_rate, int64_t step,
                        xl_run_length length) {
    if (!scheduler)
        return base_rate;
    const int64_t unit = scheduler->interval == XL_EACH_EPOCH ? length.steps_per_epoch : 1;
    return ((const xl_scheduler_type *)scheduler->object.component)
        ->rate(scheduler, base_rate, step / unit, xl_divide_up(length.steps, unit));
}
