// Rotary position embedding. Its gradient is the same turn the other way.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: (batch x length x heads) x half the head size. `y` may overwrite `x`.
typedef struct {
    const void *x;
    void *y;
    const float *table; // [positions, 2, half]: cosines, then sines
    xl_divisor heads, length;
    int64_t half;
    float direction;
} xl_rotate_args;

#ifdef XL_LANES

XL_KERNEL(rotate) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t token = xl_divide(row, args->heads);
        const int64_t position = tile.pass->token_offset + token -
                                 (int64_t)xl_divide(token, args->length) * args->length.value;
        const int64_t angles = position * 2 * args->half;
        const int64_t head = row * 2 * args->half;
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack cosine = xl_load(XL_F32, args->table, angles, span);
            const xl_pack sine =
                xl_load(XL_F32, args->table, angles + args->half, span) * args->direction;
            const xl_pack first = xl_load(tile.dtype, args->x, head, span);
            const xl_pack second = xl_load(tile.dtype, args->x, head + args->half, span);
            xl_store(tile.dtype, args->y, head, span, first * cosine - second * sine);
            xl_store(tile.dtype, args->y, head + args->half, span, second * cosine + first * sine);
        }
    }
}

#endif
