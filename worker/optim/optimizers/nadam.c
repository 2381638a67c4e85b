// NAdam. It carries PyTorch's `mu_product`, the product of every step's momentum.
#include "worker/optim/optimizers/adam.h"

typedef struct {
    xl_moments moments;
    double momentum_decay;
} nadam;

static const xl_option options[] = {
    XL_LEARNING_RATE("2e-3"),
    XL_MOMENT_OPTIONS("1e-8"),
    XL_EITHER_DECAY,
    XL_NUMBER(nadam, momentum_decay, "How fast the momentum rises to the first beta",
              .range = XL_NOT_NEGATIVE, .fallback = "4e-3"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static double momentum_at(const nadam *self, int64_t step) {
    return self->moments.betas.items[0] *
           (1 - 0.5 * pow(0.96, ((double)step + 1) * self->momentum_decay));
}

static double carry(const void *optimizer, double rate, int64_t step) {
    const nadam *self = optimizer;
    return (step == 0 ? 1 : self->moments.optimizer.carried) * momentum_at(self, step);
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const nadam *self = optimizer;
    const double product = carry(self, rate, step);
    const double next = momentum_at(self, step + 1);
    xl_nadam_scalars *result = destination;
    result->adam = xl_make_adam_scalars(&self->moments, rate, step);
    result->adam.step_size = (float)(rate * next / (1 - product * next));
    result->gradient_step_size = (float)(rate * (1 - momentum_at(self, step)) / (1 - product));
}

const xl_optimizer_type xl_nadam = {
    .component = {&xl_optimizer_kind, "NAdam", .help = "Adam with Nesterov momentum",
                  .size = sizeof(nadam), .options = options},
    .kernel = XL_KERNEL_nadam,
    .state = xl_moment_keys,
    .scalars = scalars,
    .carry = carry,
};
