// SGD's formula. State: the momentum buffer.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_sgd_args;

typedef struct {
    xl_penalty penalty;
    float rate, momentum;
    float gradient_share; // 1 - dampening, or 1 where the buffer is the gradient itself
    bool nesterov;
} xl_sgd_scalars;

#ifdef XL_LANES

XL_INLINE void xl_descend(const xl_sgd_scalars *scalars, xl_update_pack *at, xl_pack gradient) {
    xl_pack direction = gradient;
    if (scalars->momentum != 0) {
        at->state[0] = at->state[0] * scalars->momentum + gradient * scalars->gradient_share;
        direction = scalars->nesterov ? gradient + at->state[0] * scalars->momentum : at->state[0];
    }
    at->weight = at->weight - direction * scalars->rate;
}

XL_INLINE void xl_sgd_formula(const xl_sgd_scalars *scalars, xl_update_pack *at) {
    xl_descend(scalars, at, xl_penalised(scalars->penalty, at));
}
XL_UPDATE_KERNEL(sgd)

#endif
