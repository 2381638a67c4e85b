// The one pass that every element-wise optimizer makes: scale the gradient, apply the formula,
// and round the weights for the next forward pass.
#pragma once

#include "worker/device/kernels/helpers.h"

// Plugin API:

enum { XL_MAX_OPTIMIZER_SLOTS = 3 };

// Internal:

// Grid: 1 x elements. The tile's dtype is that of `rounded`, which fp32 has no use for.
typedef struct {
    float *weights;
    void *rounded;
    const float *gradient;
    float *slots[XL_MAX_OPTIMIZER_SLOTS]; // the optimizer's state; NULL where it needs none
    const void *scalars;                  // the ticket's
    const xl_control *control;
    const struct xl_expression *expression; // of a composed update
} xl_update_args;

#ifdef XL_LANES

// Makes a kernel of xl_<name>_formula, which returns the new weight and updates `state` in place.
#define XL_UPDATE_KERNEL(name) XL_UPDATE_KERNEL_GIVEN(name, xl_##name##_scalars, args->scalars)

// The same for a formula whose first argument points to a copy of the `type` at `source`.
#define XL_UPDATE_KERNEL_GIVEN(name, type, source)                                                \
    XL_KERNEL(name) {                                                                             \
        if (args->control->frozen)                                                                \
            return;                                                                               \
        const float scale = args->control->gradient_scale;                                        \
        const type scalars = *(const type *)(source);                                             \
        XL_FOR_ROWS (row, tile.row_begin, tile.row_end)                                           \
            XL_FOR_COLUMNS (span, tile) {                                                         \
                xl_pack state[XL_MAX_OPTIMIZER_SLOTS];                                            \
                for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)                                  \
                    state[i] =                                                                    \
                        args->slots[i] ? xl_load(XL_F32, args->slots[i], 0, span) : xl_splat(0);  \
                const xl_pack weight =                                                            \
                    xl_##name##_formula(&scalars, xl_load(XL_F32, args->weights, 0, span),        \
                                        xl_load(XL_F32, args->gradient, 0, span) * scale, state); \
                for (int i = 0; i < XL_MAX_OPTIMIZER_SLOTS; i++)                                  \
                    if (args->slots[i])                                                           \
                        xl_store(XL_F32, args->slots[i], 0, span, state[i]);                      \
                xl_store(XL_F32, args->weights, 0, span, weight);                                 \
                if (tile.dtype != XL_F32)                                                         \
                    xl_store(tile.dtype, args->rounded, 0, span, weight);                         \
            }                                                                                     \
    }

#endif
