// Adadelta.
#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    double rho, eps, weight_decay;
} adadelta;

static const xl_option options[] = {
    XL_LEARNING_RATE("1"),
    XL_NUMBER(adadelta, rho, "Decay of both mean squares", .range = "[0, 1]", .fallback = "0.9"),
    XL_NUMBER(adadelta, eps, "Added to both mean squares", .range = XL_NOT_NEGATIVE,
              .fallback = "1e-6"),
    XL_L2_PENALTY(adadelta),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    return (xl_state_keys){{"square_avg", "acc_delta"}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const adadelta *self = optimizer;
    *(xl_adadelta_scalars *)destination =
        (xl_adadelta_scalars){.penalty = xl_make_penalty(self, self->weight_decay),
                              .rate = (float)rate,
                              .epsilon = xl_make_epsilon(self->eps),
                              .share = (float)(1 - self->rho)};
}

const xl_optimizer_type xl_adadelta = {
    .component = {&xl_optimizer_kind, "Adadelta",
                  .help = "Scales each step by the size of earlier steps", .size = sizeof(adadelta),
                  .options = options},
    .kernel = XL_KERNEL_adadelta,
    .state = state,
    .scalars = scalars,
};
