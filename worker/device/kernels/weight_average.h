// A running average of the weights, and its exchange with them for evaluation.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: 1 x elements. Follows the update of the pass's step.
typedef struct {
    const float *weights;
    float *average;
    const int64_t *first_step; // of those that are averaged; before it the average is a copy
    int64_t period;            // steps from one that is averaged to the next
    float rate;                // 1 - decay; 0 gives every step the same share
} xl_average_weights_args;

// Grid: 1 x elements. The tile's dtype is that of `rounded`, which fp32 has no use for.
typedef struct {
    float *weights, *average;
    void *rounded;
} xl_swap_weights_args;

#ifdef XL_LANES

XL_KERNEL(average_weights) {
    const int64_t earlier = (tile.pass->step - *args->first_step) / args->period;
    const float rate = args->rate > 0 || earlier <= 0 ? args->rate : 1 / (float)(earlier + 1);
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack weight = xl_load(XL_F32, args->weights, 0, span);
            const xl_pack average = xl_load(XL_F32, args->average, 0, span);
            xl_store(XL_F32, args->average, 0, span,
                     earlier > 0 ? average + (weight - average) * rate : weight);
        }
}

XL_KERNEL(swap_weights) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack weight = xl_load(XL_F32, args->weights, 0, span);
            const xl_pack average = xl_load(XL_F32, args->average, 0, span);
            xl_store(XL_F32, args->average, 0, span, weight);
            xl_store(XL_F32, args->weights, 0, span, average);
            if (tile.dtype != XL_F32)
                xl_store(tile.dtype, args->rounded, 0, span, average);
        }
}

#endif
