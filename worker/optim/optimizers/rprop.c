// Rprop. The rate only sets the sizes of the first step.
#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    xl_numbers etas, step_sizes;
} rprop;

static const xl_option options[] = {
    XL_LEARNING_RATE("0.01"),
    XL_NUMBERS(rprop, etas, "Factors of a size when the sign changes, and when it stays",
               .length = 2, .range = "(0, inf)", .fallback = "[0.5, 1.2]"),
    XL_NUMBERS(rprop, step_sizes, "The smallest and largest size", .length = 2,
               .range = XL_NOT_NEGATIVE, .fallback = "[1e-6, 50]"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_status settle(void *optimizer, xl_arena *arena) {
    const rprop *self = optimizer;
    if (self->etas.items[0] >= 1 || self->etas.items[1] <= 1)
        return xl_fail_option(self, "etas", "choose the first below 1, and the second above 1");
    if (self->step_sizes.items[0] > self->step_sizes.items[1])
        return xl_fail_option(self, "step_sizes", "put the smaller size first");
    return XL_OK;
}

static xl_state_keys state(const void *optimizer, const xl_variable *variable) {
    return (xl_state_keys){{"prev", "step_size"}};
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const rprop *self = optimizer;
    *(xl_rprop_scalars *)destination =
        (xl_rprop_scalars){.sign = self->optimizer.maximize ? -1 : 1,
                           .shrink = (float)self->etas.items[0],
                           .grow = (float)self->etas.items[1],
                           .smallest = (float)self->step_sizes.items[0],
                           .largest = (float)self->step_sizes.items[1],
                           .initial_size = step == 0 ? (float)rate : 0};
}

const xl_optimizer_type xl_rprop = {
    .component = {&xl_optimizer_kind, "Rprop",
                  .help = "Steps by the gradient's sign, with a size for each weight",
                  .size = sizeof(rprop), .options = options, .settle = settle},
    .kernel = XL_KERNEL_rprop,
    .state = state,
    .scalars = scalars,
};
