// Adagrad.
#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    double lr_decay, weight_decay, initial_accumulator_value, eps;
} adagrad;

static const xl_option options[] = {
    XL_LEARNING_RATE("0.01"),
    XL_NUMBER(adagrad, lr_decay, "Divides the rate by 1 + this for each step done",
              .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_L2_PENALTY(adagrad),
    XL_NUMBER(adagrad, initial_accumulator_value, "What the sum starts from",
              .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_EPSILON(adagrad, "1e-10"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    return (xl_state_keys){{"sum"}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const adagrad *self = optimizer;
    *(xl_adagrad_scalars *)destination =
        (xl_adagrad_scalars){.penalty = xl_make_penalty(self, self->weight_decay),
                             .rate = (float)(rate / (1 + (double)step * self->lr_decay)),
                             .epsilon = xl_make_epsilon(self->eps),
                             .initial_sum = step == 0 ? (float)self->initial_accumulator_value : 0};
}

const xl_optimizer_type xl_adagrad = {
    .component = {&xl_optimizer_kind, "Adagrad",
                  .help = "Divides by the root of the summed squared gradients",
                  .size = sizeof(adagrad), .options = options},
    .kernel = XL_KERNEL_adagrad,
    .state = state,
    .scalars = scalars,
};
