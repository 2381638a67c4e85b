// RMSprop.
#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    double alpha, eps, weight_decay, momentum;
    bool centered;
} rmsprop;

static const xl_option options[] = {
    XL_LEARNING_RATE("0.01"),
    XL_NUMBER(rmsprop, alpha, "Decay of the mean square", .range = "[0, 1]", .fallback = "0.99"),
    XL_EPSILON(rmsprop, "1e-8"),
    XL_L2_PENALTY(rmsprop),
    XL_NUMBER(rmsprop, momentum, "Share of the last step that is kept", .range = XL_NOT_NEGATIVE,
              .fallback = "0"),
    XL_FLAG(rmsprop, centered, "Divides by the standard deviation instead", .fallback = "false"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    const rmsprop *self = optimizer;
    return (xl_state_keys){{"square_avg", self->momentum > 0 ? "momentum_buffer" : NULL,
                            self->centered ? "grad_avg" : NULL}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const rmsprop *self = optimizer;
    *(xl_rmsprop_scalars *)destination =
        (xl_rmsprop_scalars){.penalty = xl_make_penalty(self, self->weight_decay),
                             .rate = (float)rate,
                             .epsilon = xl_make_epsilon(self->eps),
                             .momentum = (float)self->momentum,
                             .share = (float)(1 - self->alpha),
                             .centered = self->centered};
}

const xl_optimizer_type xl_rmsprop = {
    .component = {&xl_optimizer_kind, "RMSprop",
                  .help = "Divides by the gradient's root mean square", .size = sizeof(rmsprop),
                  .options = options},
    .kernel = XL_KERNEL_rmsprop,
    .state = state,
    .scalars = scalars,
};
