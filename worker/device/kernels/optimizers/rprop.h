// Rprop's formula. State: the previous gradient, and each element's step size.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_rprop_args;

typedef struct {
    float sign, shrink, grow, smallest, largest;
    float initial_size; // 0 after the first step
} xl_rprop_scalars;

#ifdef XL_LANES

XL_INLINE void xl_rprop_formula(const xl_rprop_scalars *scalars, xl_update_pack *at) {
    const xl_pack zero = xl_splat(0);
    const xl_pack agreement = at->gradient * scalars->sign * at->state[0];
    const xl_pack factor =
        xl_select(agreement > zero, xl_splat(scalars->grow),
                  xl_select(agreement < zero, xl_splat(scalars->shrink), xl_splat(1)));
    const xl_pack size = xl_between((at->state[1] + scalars->initial_size) * factor,
                                    scalars->smallest, scalars->largest);
    at->state[0] = xl_select(agreement < zero, zero, at->gradient * scalars->sign);
    at->state[1] = size;
    at->weight = at->weight - xl_zero_unless(at->state[0] > zero, size) +
                 xl_zero_unless(at->state[0] < zero, size);
}
XL_UPDATE_KERNEL(rprop)

#endif
