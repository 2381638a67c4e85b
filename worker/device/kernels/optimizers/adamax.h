// Adamax's formula. State: the first moment, and the decaying largest magnitude.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_adamax_args;

typedef struct {
    xl_penalty penalty;
    float first_rate, second_decay, epsilon, step_size;
} xl_adamax_scalars;

#ifdef XL_LANES

XL_INLINE void xl_adamax_formula(const xl_adamax_scalars *scalars, xl_update_pack *at) {
    const xl_pack gradient = xl_penalised(scalars->penalty, at);
    at->state[0] = xl_towards(at->state[0], gradient, scalars->first_rate);
    at->state[1] =
        xl_larger(at->state[1] * scalars->second_decay, xl_magnitude(gradient) + scalars->epsilon);
    at->weight = at->weight - at->state[0] * scalars->step_size / at->state[1];
}
XL_UPDATE_KERNEL(adamax)

#endif
