// Softmax over rows.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: whole rows. `y` may overwrite `x`.
typedef struct {
    const void *x;
    void *y;
    int64_t width;
} xl_softmax_args;

// Grid: whole rows. `dx` may overwrite `dy`.
typedef struct {
    const void *y, *dy;
    void *dx;
    int64_t width;
} xl_softmax_backward_args;

#ifdef XL_LANES

XL_KERNEL(softmax) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->width;
        xl_pack tops = xl_splat(-INFINITY);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack x = xl_load(tile.dtype, args->x, offset, span);
            tops = xl_select(xl_in_span(span) & (x > tops), x, tops);
        }
        const float top = xl_row_max(tops);
        xl_pack sum = xl_splat(0);
        XL_FOR_COLUMNS (span, tile)
            sum = sum + xl_zero_unless(xl_in_span(span),
                                       xl_exp(xl_load(tile.dtype, args->x, offset, span) - top));
        const float share = 1 / xl_row_sum(sum);
        XL_FOR_COLUMNS (span, tile)
            xl_store(tile.dtype, args->y, offset, span,
                     xl_exp(xl_load(tile.dtype, args->x, offset, span) - top) * share);
    }
}

XL_KERNEL(softmax_backward) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->width;
        xl_pack products = xl_splat(0);
        XL_FOR_COLUMNS (span, tile)
            products = products + xl_load(tile.dtype, args->y, offset, span) *
                                      xl_load(tile.dtype, args->dy, offset, span);
        const float mean = xl_row_sum(products);
        XL_FOR_COLUMNS (span, tile)
            xl_store(tile.dtype, args->dx, offset, span,
                     xl_load(tile.dtype, args->y, offset, span) *
                         (xl_load(tile.dtype, args->dy, offset, span) - mean));
    }
}

#endif
