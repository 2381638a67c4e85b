// Adam and AdamW.
#include "worker/optim/optimizers/adam.h"

#define AMSGRAD \
    XL_FLAG(xl_moments, amsgrad, "Divides by the largest second moment so far", .fallback = "false")

static const xl_option adam_options[] = {
    XL_LEARNING_RATE("1e-3"), XL_MOMENT_OPTIONS("1e-8"),
    XL_EITHER_DECAY,          AMSGRAD,
    XL_OPTIMIZER_OPTIONS,     {0},
};

static const xl_option adamw_options[] = {
    XL_LEARNING_RATE("1e-3"),
    XL_MOMENT_OPTIONS("1e-8"),
    XL_DECOUPLED_DECAY(xl_moments, "0.01"),
    AMSGRAD,
    XL_OPTIMIZER_OPTIONS,
    {0},
};

static xl_status decouple(void *moments, xl_arena *arena) {
    ((xl_moments *)moments)->decoupled_weight_decay = true;
    return XL_OK;
}

xl_state_keys xl_moment_keys(const void *moments, const xl_variable *variable) {
    const bool amsgrad = ((const xl_moments *)moments)->amsgrad;
    return (xl_state_keys){{"exp_avg", "exp_avg_sq", amsgrad ? "max_exp_avg_sq" : NULL}};
}

double xl_bias_correction(const xl_moments *moments, int moment, int64_t step) {
    return 1 - pow(moments->betas.items[moment], (double)step + 1);
}

xl_adam_scalars xl_make_adam_scalars(const xl_moments *moments, double rate, int64_t step) {
    const bool decoupled = moments->decoupled_weight_decay;
    return (xl_adam_scalars){
        .penalty = xl_make_penalty(moments, decoupled ? 0 : moments->weight_decay),
        .decay_factor = decoupled ? (float)(1 - rate * moments->weight_decay) : 1,
        .epsilon = xl_make_epsilon(moments->eps),
        .first_rate = (float)(1 - moments->betas.items[0]),
        .second_rate = (float)(1 - moments->betas.items[1]),
        .step_size = (float)(rate / xl_bias_correction(moments, 0, step)),
        .root_correction = (float)(1 / sqrt(xl_bias_correction(moments, 1, step))),
        .amsgrad = moments->amsgrad};
}

static void scalars(const void *moments, double rate, int64_t step, void *destination) {
    *(xl_adam_scalars *)destination = xl_make_adam_scalars(moments, rate, step);
}

const xl_optimizer_type xl_adam = {
    .component = {&xl_optimizer_kind, "Adam",
                  .help = "Steps by the gradient's mean over its root mean square",
                  .size = sizeof(xl_moments), .options = adam_options},
    .kernel = XL_KERNEL_adam,
    .state = xl_moment_keys,
    .scalars = scalars,
};

const xl_optimizer_type xl_adamw = {
    .component = {&xl_optimizer_kind, "AdamW", .help = "Adam with decoupled weight decay",
                  .size = sizeof(xl_moments), .options = adamw_options, .settle = decouple},
    .kernel = XL_KERNEL_adam,
    .state = xl_moment_keys,
    .scalars = scalars,
};
