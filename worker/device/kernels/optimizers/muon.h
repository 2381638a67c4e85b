// Muon's formulas, around the matrix products that orthogonalise its direction in bf16. State: the
// momentum buffer.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_muon_measure_args, xl_muon_normalise_args, xl_muon_args;

typedef struct {
    float rate, decay_factor, momentum, epsilon;
    bool nesterov;
} xl_muon_scalars;

// Turns the Gram matrix G into the factor of one Newton-Schulz iteration, a I + b G + c G G.
// Grid: side x side.
typedef struct {
    void *gram;          // bf16
    const float *square; // of the Gram matrix
    int64_t side;
    float a, b, c;
} xl_muon_factor_args;

#ifdef XL_LANES

XL_INLINE xl_pack xl_muon_direction(const xl_muon_scalars *scalars, const xl_update_pack *at) {
    return scalars->nesterov ? xl_towards(at->gradient, at->state[0], scalars->momentum)
                             : at->state[0];
}

XL_INLINE void xl_muon_measure_formula(const xl_muon_scalars *scalars, xl_update_pack *at) {
    at->state[0] = xl_towards(at->state[0], at->gradient, 1 - scalars->momentum);
    at->measured[0] = xl_muon_direction(scalars, at);
}
XL_BLOCK_KERNEL(muon_measure, xl_muon_scalars, XL_KEEPS_STATE | XL_KEEPS_MEASURES)

XL_INLINE void xl_muon_normalise_formula(const xl_muon_scalars *scalars, xl_update_pack *at) {
    const float norm = xl_tensor_norm(at, 0);
    xl_store(XL_BF16, at->args->direction, at->own_place, at->span,
             xl_muon_direction(scalars, at) / (norm > scalars->epsilon ? norm : scalars->epsilon));
}
XL_BLOCK_KERNEL(muon_normalise, xl_muon_scalars, 0)

XL_KERNEL(muon_factor) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            const int64_t offset = row * args->side;
            const xl_mask diagonal = xl_lane_numbers() == xl_splat((float)(row - span.first));
            xl_store(XL_BF16, args->gram, offset, span,
                     xl_zero_unless(diagonal, xl_splat(args->a)) +
                         xl_load(XL_BF16, args->gram, offset, span) * args->b +
                         xl_load(XL_F32, args->square, offset, span) * args->c);
        }
}

XL_INLINE void xl_muon_formula(const xl_muon_scalars *scalars, xl_update_pack *at) {
    at->weight = at->weight * scalars->decay_factor -
                 xl_load(XL_BF16, at->args->direction, at->own_place, at->span) * scalars->rate;
}
XL_BLOCK_KERNEL(muon, xl_muon_scalars, XL_KEEPS_WEIGHTS)

#endif
