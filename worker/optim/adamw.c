// AdamW. Its formula is in device/kernels/adamw.h.
#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    xl_numbers betas;
    double eps, weight_decay;
    bool amsgrad;
} adamw;

static const xl_option options[] = {
    XL_LEARNING_RATE("1e-3"),
    XL_NUMBERS(adamw, betas, "Decay of the first and second moments", .length = 2,
               .range = "[0, 1)", .fallback = "[0.9, 0.999]"),
    XL_NUMBER(adamw, eps, "Added to the denominator", .range = XL_NOT_NEGATIVE, .fallback = "1e-8"),
    XL_NUMBER(adamw, weight_decay, "Decoupled decay", .range = XL_NOT_NEGATIVE, .fallback = "0.01"),
    XL_FLAG(adamw, amsgrad, "Divides by the largest second moment so far", .fallback = "false"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static int slots(const void *optimizer) {
    return ((const adamw *)optimizer)->amsgrad ? 3 : 2;
}

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const adamw *self = optimizer;
    const double *betas = self->betas.items;
    const double count = (double)step + 1;
    *(xl_adamw_scalars *)destination =
        (xl_adamw_scalars){.sign = self->optimizer.maximize ? -1 : 1,
                           .decay_factor = (float)(1 - rate * self->weight_decay),
                           .epsilon = (float)self->eps,
                           .first_rate = (float)(1 - betas[0]),
                           .second_rate = (float)(1 - betas[1]),
                           .step_size = (float)(rate / (1 - pow(betas[0], count))),
                           .root_correction = (float)(1 / sqrt(1 - pow(betas[1], count))),
                           .amsgrad = self->amsgrad};
}

const xl_optimizer_type xl_adamw = {
    .component = {&xl_optimizer_kind, "AdamW", .help = "Adam with decoupled weight decay",
                  .size = sizeof(adamw), .options = options},
    .kernel = XL_KERNEL_adamw,
    .slots = slots,
    .scalars = scalars,
};
