// What the optimizers that keep Adam's two moments share.
#pragma once

#include "worker/optim/optimizer.h"

typedef struct {
    xl_optimizer optimizer;
    xl_numbers betas;
    double eps, weight_decay;
    bool amsgrad, decoupled_weight_decay;
} xl_moments;

#define XL_MOMENT_OPTIONS(default_epsilon)                                              \
    XL_NUMBERS(xl_moments, betas, "Decay of the first and second moments", .length = 2, \
               .range = "[0, 1)", .fallback = "[0.9, 0.999]"),                          \
        XL_EPSILON(xl_moments, default_epsilon)
#define XL_EITHER_DECAY                                                                           \
    XL_L2_PENALTY(xl_moments),                                                                    \
        XL_FLAG(xl_moments, decoupled_weight_decay, "Shrinks the weights instead, as AdamW does", \
                .fallback = "false")

xl_state_keys xl_moment_keys(const void *moments, const xl_variable *variable);
// 1 - beta^(step + 1), for the first moment (0) or the second (1).
double xl_bias_correction(const xl_moments *moments, int moment, int64_t step);
xl_adam_scalars xl_make_adam_scalars(const xl_moments *moments, double rate, int64_t step);
