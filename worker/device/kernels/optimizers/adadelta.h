// Adadelta's formula. State: the mean squares of the gradient and of the change.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_adadelta_args;

typedef struct {
    xl_penalty penalty;
    float rate, epsilon;
    float share; // 1 - rho
} xl_adadelta_scalars;

#ifdef XL_LANES

XL_INLINE void xl_adadelta_formula(const xl_adadelta_scalars *scalars, xl_update_pack *at) {
    const xl_pack gradient = xl_penalised(scalars->penalty, at);
    at->state[0] = xl_towards(at->state[0], gradient * gradient, scalars->share);
    const xl_pack change =
        xl_sqrt((at->state[1] + scalars->epsilon) / (at->state[0] + scalars->epsilon)) * gradient;
    at->state[1] = xl_towards(at->state[1], change * change, scalars->share);
    at->weight = at->weight - change * scalars->rate;
}
XL_UPDATE_KERNEL(adadelta)

#endif
