// SGD's formula. State: the momentum buffer.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_sgd_args;

typedef struct {
    float rate, sign, weight_decay, momentum;
    float gradient_share; // 1 - dampening, or 1 where the buffer is the gradient itself
    bool nesterov;
} xl_sgd_scalars;

#ifdef XL_LANES

XL_INLINE xl_pack xl_sgd_formula(const xl_sgd_scalars *scalars, xl_pack weight, xl_pack gradient,
                                 xl_pack *state) {
    gradient = gradient * scalars->sign + weight * scalars->weight_decay;
    state[0] = state[0] * scalars->momentum + gradient * scalars->gradient_share;
    const xl_pack direction =
        scalars->nesterov ? gradient + state[0] * scalars->momentum : state[0];
    return weight - direction * scalars->rate;
}
XL_UPDATE_KERNEL(sgd)

#endif
