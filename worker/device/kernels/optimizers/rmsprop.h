// RMSprop's formula. State: the mean square, the momentum buffer, and the mean gradient.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_rmsprop_args;

typedef struct {
    xl_penalty penalty;
    float rate, epsilon, momentum;
    float share; // 1 - alpha
    bool centered;
} xl_rmsprop_scalars;

#ifdef XL_LANES

XL_INLINE void xl_rmsprop_formula(const xl_rmsprop_scalars *scalars, xl_update_pack *at) {
    const xl_pack gradient = xl_penalised(scalars->penalty, at);
    at->state[0] = xl_towards(at->state[0], gradient * gradient, scalars->share);
    at->state[2] = xl_towards(at->state[2], gradient, scalars->share);
    // Rounding can take the variance of a steady gradient below zero.
    const xl_pack variance =
        scalars->centered ? xl_relu(at->state[0] - at->state[2] * at->state[2]) : at->state[0];
    xl_pack direction = gradient / (xl_sqrt(variance) + scalars->epsilon);
    if (scalars->momentum > 0)
        direction = at->state[1] = at->state[1] * scalars->momentum + direction;
    at->weight = at->weight - direction * scalars->rate;
}
XL_UPDATE_KERNEL(rmsprop)

#endif
