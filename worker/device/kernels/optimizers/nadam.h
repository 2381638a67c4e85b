// NAdam's formula. State: the first and second moments.
#pragma once

#include "worker/device/kernels/optimizers/adam.h"

typedef xl_update_args xl_nadam_args;

typedef struct {
    xl_adam_scalars adam;
    float gradient_step_size;
} xl_nadam_scalars;

#ifdef XL_LANES

XL_INLINE void xl_nadam_formula(const xl_nadam_scalars *scalars, xl_update_pack *at) {
    const xl_adam_scalars *adam = &scalars->adam;
    const xl_pack gradient = xl_penalised(adam->penalty, at);
    xl_update_moments(adam, at, gradient);
    const xl_pack change = gradient * scalars->gradient_step_size + at->state[0] * adam->step_size;
    at->weight = at->weight * adam->decay_factor - change / xl_adam_divisor(adam, at->state[1]);
}
XL_UPDATE_KERNEL(nadam)

#endif
