// ASGD's formula. State: the average of the weights.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_asgd_args;

typedef struct {
    xl_penalty penalty;
    float rate, decay_factor;
    float share; // of the new weight in the average
} xl_asgd_scalars;

#ifdef XL_LANES

XL_INLINE void xl_asgd_formula(const xl_asgd_scalars *scalars, xl_update_pack *at) {
    const xl_pack gradient = xl_penalised(scalars->penalty, at);
    at->weight = at->weight * scalars->decay_factor - gradient * scalars->rate;
    at->state[0] =
        scalars->share < 1 ? xl_towards(at->state[0], at->weight, scalars->share) : at->weight;
}
XL_UPDATE_KERNEL(asgd)

#endif
