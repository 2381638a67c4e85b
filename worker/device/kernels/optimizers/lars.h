// LARS's formulas: SGD on a gradient that is scaled to the length of the tensor's weights. State:
// the momentum buffer.
#pragma once

#include "worker/device/kernels/optimizers/sgd.h"

typedef xl_update_args xl_lars_measure_args, xl_lars_args;

typedef struct {
    xl_sgd_scalars sgd;
    float trust_coefficient, epsilon;
    bool adapts, clips;
} xl_lars_scalars;

#ifdef XL_LANES

XL_INLINE void xl_lars_measure_formula(const xl_lars_scalars *scalars, xl_update_pack *at) {
    at->measured[0] = at->weight;
    at->measured[1] = at->gradient;
}
XL_BLOCK_KERNEL(lars_measure, xl_lars_scalars, XL_KEEPS_MEASURES)

XL_INLINE void xl_lars_formula(const xl_lars_scalars *scalars, xl_update_pack *at) {
    const xl_sgd_scalars *sgd = &scalars->sgd;
    const float weights = xl_tensor_norm(at, 0);
    const float gradient = xl_tensor_norm(at, 1);
    float trust = 1;
    if (scalars->adapts && weights > 0 && gradient > 0)
        trust = scalars->trust_coefficient * weights /
                (gradient + weights * sgd->penalty.weight_decay + scalars->epsilon);
    if (scalars->adapts && scalars->clips)
        trust = trust < sgd->rate ? trust / sgd->rate : 1;
    xl_descend(sgd, at, xl_penalised(sgd->penalty, at) * trust);
}
XL_UPDATE_KERNEL(lars)

#endif
