// RAdam, which is Adam's formula with other scalars.
#include "worker/optim/optimizers/adam.h"

static const xl_option options[] = {
    XL_LEARNING_RATE("1e-3"), XL_MOMENT_OPTIONS("1e-8"), XL_EITHER_DECAY, XL_OPTIMIZER_OPTIONS, {0},
};

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const xl_moments *self = optimizer;
    const double correction = xl_bias_correction(self, 1, step);
    const double limit = 2 / (1 - self->betas.items[1]) - 1;
    const double length = limit - 2 * ((double)step + 1) * (1 - correction) / correction;
    xl_adam_scalars *result = destination;
    *result = xl_make_adam_scalars(self, rate, step);
    if (length <= 5) { // plain momentum: the divisor is 1
        result->root_correction = 0;
        result->epsilon = 1;
        return;
    }
    const double rectifier =
        (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length);
    result->root_correction = 1;
    result->step_size *= (float)sqrt(rectifier * correction);
}

const xl_optimizer_type xl_radam = {
    .component = {&xl_optimizer_kind, "RAdam",
                  .help = "Adam that holds back while its second moment is uncertain",
                  .size = sizeof(xl_moments), .options = options},
    .kernel = XL_KERNEL_adam,
    .state = xl_moment_keys,
    .scalars = scalars,
};
