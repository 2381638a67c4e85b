// SGD. Its formula is in device/kernels/sgd.h.
#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    double momentum, dampening, weight_decay;
    bool nesterov;
} sgd;

static const xl_option options[] = {
    XL_LEARNING_RATE("1e-3"),
    XL_NUMBER(sgd, momentum, "Share of the last direction that is kept", .range = XL_NOT_NEGATIVE,
              .fallback = "0"),
    XL_NUMBER(sgd, dampening, "Share of the gradient left out of the momentum", .fallback = "0"),
    XL_NUMBER(sgd, weight_decay, "L2 penalty", .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_FLAG(sgd, nesterov, "Nesterov momentum", .fallback = "false"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_status settle(void *optimizer, xl_arena *arena) {
    const sgd *self = optimizer;
    if (self->nesterov && (self->momentum == 0 || self->dampening != 0))
        return xl_fail_option(self, "nesterov", "needs a momentum above 0, and no dampening");
    return XL_OK;
}

static int slots(const void *optimizer) {
    return ((const sgd *)optimizer)->momentum != 0;
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const sgd *self = optimizer;
    *(xl_sgd_scalars *)destination = (xl_sgd_scalars){
        .rate = (float)rate,
        .sign = self->optimizer.maximize ? -1 : 1,
        .weight_decay = (float)self->weight_decay,
        .momentum = (float)self->momentum,
        .gradient_share = step == 0 || self->momentum == 0 ? 1 : (float)(1 - self->dampening),
        .nesterov = self->nesterov};
}

const xl_optimizer_type xl_sgd = {
    .component = {&xl_optimizer_kind, "SGD", .help = "Gradient descent, optionally with momentum",
                  .size = sizeof(sgd), .options = options, .settle = settle},
    .kernel = XL_KERNEL_sgd,
    .slots = slots,
    .scalars = scalars,
};
