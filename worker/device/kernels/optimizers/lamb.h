// LAMB's formulas: Adam's direction, scaled to the length of the tensor's weights. State: the first
// and second moments.
#pragma once

#include "worker/device/kernels/optimizers/adam.h"

typedef xl_update_args xl_lamb_measure_args, xl_lamb_args;

typedef struct {
    xl_adam_scalars adam; // at a rate of 1, without decay
    float rate, weight_decay, largest_trust;
    bool adapts;
} xl_lamb_scalars;

#ifdef XL_LANES

// Both passes work it out, which is quicker than storing it between them.
XL_INLINE xl_pack xl_lamb_direction(const xl_lamb_scalars *scalars, const xl_update_pack *at) {
    return at->state[0] * scalars->adam.step_size / xl_adam_divisor(&scalars->adam, at->state[1]) +
           at->weight * scalars->weight_decay;
}

XL_INLINE void xl_lamb_measure_formula(const xl_lamb_scalars *scalars, xl_update_pack *at) {
    xl_update_moments(&scalars->adam, at, at->gradient * scalars->adam.penalty.sign);
    at->measured[0] = at->weight;
    at->measured[1] = xl_lamb_direction(scalars, at);
}
XL_BLOCK_KERNEL(lamb_measure, xl_lamb_scalars, XL_KEEPS_STATE | XL_KEEPS_MEASURES)

XL_INLINE void xl_lamb_formula(const xl_lamb_scalars *scalars, xl_update_pack *at) {
    const float weights = xl_tensor_norm(at, 0);
    const float direction = xl_tensor_norm(at, 1);
    const float ratio = scalars->adapts && weights > 0 && direction > 0 ? weights / direction : 1;
    const float trust = ratio < scalars->largest_trust ? ratio : scalars->largest_trust;
    at->weight = at->weight - xl_lamb_direction(scalars, at) * (scalars->rate * trust);
}
XL_BLOCK_KERNEL(lamb, xl_lamb_scalars, XL_KEEPS_WEIGHTS)

#endif
