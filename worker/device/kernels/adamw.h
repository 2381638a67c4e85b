// AdamW's formula. State: the first and second moments, and the largest second moment for AMSGrad.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_adamw_args;

typedef struct {
    float sign, decay_factor, epsilon;
    float first_rate, second_rate; // 1 - beta
    float step_size;               // with the first moment's bias correction
    float root_correction;         // of the second moment's root
    bool amsgrad;
} xl_adamw_scalars;

#ifdef XL_LANES

XL_INLINE xl_pack xl_adamw_formula(const xl_adamw_scalars *scalars, xl_pack weight,
                                   xl_pack gradient, xl_pack *state) {
    state[0] = state[0] + (gradient * scalars->sign - state[0]) * scalars->first_rate;
    state[1] = state[1] + (gradient * gradient - state[1]) * scalars->second_rate;
    state[2] = xl_select(state[1] > state[2], state[1], state[2]);
    const xl_pack root = xl_sqrt(scalars->amsgrad ? state[2] : state[1]);
    return weight * scalars->decay_factor -
           state[0] * scalars->step_size / (root * scalars->root_correction + scalars->epsilon);
}
XL_UPDATE_KERNEL(adamw)

#endif
