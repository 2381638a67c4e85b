// Adagrad's formula. State: the sum of squared gradients.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_adagrad_args;

typedef struct {
    xl_penalty penalty;
    float rate, epsilon;
    float initial_sum; // 0 after the first step
} xl_adagrad_scalars;

#ifdef XL_LANES

XL_INLINE void xl_adagrad_formula(const xl_adagrad_scalars *scalars, xl_update_pack *at) {
    const xl_pack gradient = xl_penalised(scalars->penalty, at);
    at->state[0] = at->state[0] + scalars->initial_sum + gradient * gradient;
    at->weight = at->weight - gradient * scalars->rate / (xl_sqrt(at->state[0]) + scalars->epsilon);
}
XL_UPDATE_KERNEL(adagrad)

#endif
