// The formula of Adam, AdamW and RAdam. State: the first and second moments, and the largest
// second moment for AMSGrad.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_adam_args;

typedef struct {
    xl_penalty penalty;
    float decay_factor, epsilon;
    float first_rate, second_rate; // 1 - beta
    float step_size;               // with the first moment's bias correction
    float root_correction;         // of the second moment's root
    bool amsgrad;
} xl_adam_scalars;

#ifdef XL_LANES

XL_INLINE void xl_update_moments(const xl_adam_scalars *scalars, xl_update_pack *at,
                                 xl_pack gradient) {
    at->state[0] = xl_towards(at->state[0], gradient, scalars->first_rate);
    at->state[1] = xl_towards(at->state[1], gradient * gradient, scalars->second_rate);
}

XL_INLINE xl_pack xl_adam_divisor(const xl_adam_scalars *scalars, xl_pack second_moment) {
    return xl_sqrt(second_moment) * scalars->root_correction + scalars->epsilon;
}

XL_INLINE void xl_adam_formula(const xl_adam_scalars *scalars, xl_update_pack *at) {
    xl_update_moments(scalars, at, xl_penalised(scalars->penalty, at));
    at->state[2] = xl_larger(at->state[1], at->state[2]);
    const xl_pack divisor =
        xl_adam_divisor(scalars, scalars->amsgrad ? at->state[2] : at->state[1]);
    at->weight = at->weight * scalars->decay_factor - at->state[0] * scalars->step_size / divisor;
}
XL_UPDATE_KERNEL(adam)

#endif
