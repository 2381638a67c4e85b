// SGD.
#include "worker/optim/optimizers/sgd.h"

static const xl_option options[] = {
    XL_LEARNING_RATE("1e-3"),
    XL_DESCENT_OPTIONS,
    XL_OPTIMIZER_OPTIONS,
    {0},
};

xl_status xl_settle_descent(void *descent, xl_arena *arena) {
    const xl_descent *self = descent;
    if (self->nesterov && (self->momentum == 0 || self->dampening != 0))
        return xl_fail_option(self, "nesterov", "needs a momentum above 0, and no dampening");
    return XL_OK;
}

xl_state_keys xl_descent_keys(const void *descent, const xl_variable *variable) {
    return (xl_state_keys){
        {((const xl_descent *)descent)->momentum != 0 ? "momentum_buffer" : NULL}};
}

xl_sgd_scalars xl_make_sgd_scalars(const xl_descent *descent, double rate, int64_t step) {
    return (xl_sgd_scalars){.penalty = xl_make_penalty(descent, descent->weight_decay),
                            .rate = (float)rate,
                            .momentum = (float)descent->momentum,
                            .gradient_share = step == 0 ? 1 : (float)(1 - descent->dampening),
                            .nesterov = descent->nesterov};
}

static void scalars(const void *descent, double rate, int64_t step, void *destination) {
    *(xl_sgd_scalars *)destination = xl_make_sgd_scalars(descent, rate, step);
}

const xl_optimizer_type xl_sgd = {
    .component = {&xl_optimizer_kind, "SGD", .help = "Gradient descent, optionally with momentum",
                  .size = sizeof(xl_descent), .options = options, .settle = xl_settle_descent},
    .kernel = XL_KERNEL_sgd,
    .state = xl_descent_keys,
    .scalars = scalars,
};
