// Adamax.
#include "worker/optim/optimizers/adam.h"

static const xl_option options[] = {
    XL_LEARNING_RATE("2e-3"),
    XL_MOMENT_OPTIONS("1e-8"),
    XL_L2_PENALTY(xl_moments),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    return (xl_state_keys){{"exp_avg", "exp_inf"}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const xl_moments *self = optimizer;
    *(xl_adamax_scalars *)destination =
        (xl_adamax_scalars){.penalty = xl_make_penalty(self, self->weight_decay),
                            .first_rate = (float)(1 - self->betas.items[0]),
                            .second_decay = (float)self->betas.items[1],
                            .epsilon = xl_make_epsilon(self->eps),
                            .step_size = (float)(rate / xl_bias_correction(self, 0, step))};
}

const xl_optimizer_type xl_adamax = {
    .component = {&xl_optimizer_kind, "Adamax",
                  .help = "Adam with the largest magnitude for its second moment",
                  .size = sizeof(xl_moments), .options = options},
    .kernel = XL_KERNEL_adamax,
    .state = state,
    .scalars = scalars,
};
