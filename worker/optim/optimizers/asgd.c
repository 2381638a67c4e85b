// ASGD. It carries PyTorch's `eta`: each step's rate comes from the rate of the step before.
#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    double lambd, alpha, t0, weight_decay;
} asgd;

static const xl_option options[] = {
    XL_LEARNING_RATE("0.01"),
    XL_NUMBER(asgd, lambd, "Decay of the weights and of the rate", .range = XL_NOT_NEGATIVE,
              .fallback = "1e-4"),
    XL_NUMBER(asgd, alpha, "The power by which the rate falls", .range = XL_NOT_NEGATIVE,
              .fallback = "0.75"),
    XL_NUMBER(asgd, t0, "The step at which averaging starts", .fallback = "1e6"),
    XL_L2_PENALTY(asgd),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    return (xl_state_keys){{"ax"}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const asgd *self = optimizer;
    const double eta = step == 0 ? rate : self->optimizer.carried;
    *(xl_asgd_scalars *)destination =
        (xl_asgd_scalars){.penalty = xl_make_penalty(self, self->weight_decay),
                          .rate = (float)eta,
                          .decay_factor = (float)(1 - self->lambd * eta),
                          .share = step == 0 ? 1 : (float)(1 / fmax(1, (double)step - self->t0))};
}

static double carry(const void *optimizer, double rate, int64_t step) {
    const asgd *self = optimizer;
    return rate / pow(1 + self->lambd * rate * ((double)step + 1), self->alpha);
}

const xl_optimizer_type xl_asgd = {
    .component = {&xl_optimizer_kind, "ASGD",
                  .help = "SGD with a falling rate, which keeps an average of the weights",
                  .size = sizeof(asgd), .options = options},
    .kernel = XL_KERNEL_asgd,
    .state = state,
    .scalars = scalars,
    .carry = carry,
};
