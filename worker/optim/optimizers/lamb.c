// LAMB (You et al., 2020).
#include "worker/optim/optimizers/adam.h"
#include "worker/optim/update_pass.h"

typedef struct {
    xl_moments moments;
    bool bias_correction, trust_clip, always_adapt;
} lamb;

static const xl_option options[] = {
    XL_LEARNING_RATE("1e-3"),
    XL_MOMENT_OPTIONS("1e-6"),
    XL_DECOUPLED_DECAY(xl_moments, "0.01"),
    XL_FLAG(lamb, bias_correction, "Makes up for moments that start at zero", .fallback = "true"),
    XL_FLAG(lamb, trust_clip, "Never scales a step up", .fallback = "false"),
    XL_FLAG(lamb, always_adapt, "Scales tensors without weight decay too", .fallback = "false"),
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static void scalars(const void *optimizer, double rate, int64_t step, void *destination) {
    const lamb *self = optimizer;
    const double decay = self->moments.weight_decay;
    xl_adam_scalars adam = xl_make_adam_scalars(&self->moments, 1, step);
    if (!self->bias_correction)
        adam.step_size = adam.root_correction = 1;
    *(xl_lamb_scalars *)destination =
        (xl_lamb_scalars){.adam = adam,
                          .rate = (float)rate,
                          .weight_decay = (float)decay,
                          .largest_trust = self->trust_clip ? 1 : INFINITY,
                          .adapts = decay != 0 || self->always_adapt};
}

static void emit(xl_update_pass *pass) {
    xl_emit_measures(pass, XL_KERNEL_lamb_measure);
    xl_emit_blocks(pass, XL_KERNEL_lamb);
}

const xl_optimizer_type xl_lamb = {
    .component = {&xl_optimizer_kind, "LAMB",
                  .help = "AdamW with each tensor's step scaled to its weights, for large batches",
                  .size = sizeof(lamb), .options = options},
    .kernel = XL_KERNEL_lamb,
    .state = xl_moment_keys,
    .scalars = scalars,
    .reach = XL_PER_TENSOR,
    .emit = emit,
};
