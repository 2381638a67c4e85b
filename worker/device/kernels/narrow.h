// Rounds fp32 values to the compute type.
#pragma once

#include "worker/device/kernels/kernel.h"

// Grid: 1 x elements.
typedef struct {
    const float *wide;
    void *narrow;
} xl_narrow_args;

#ifdef XL_LANES

XL_KERNEL(narrow) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            xl_store(tile.dtype, args->narrow, 0, span, xl_load(XL_F32, args->wide, 0, span));
}

#endif
