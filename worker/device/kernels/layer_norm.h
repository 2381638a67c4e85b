// Layer norm and RMS norm over rows.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: whole rows.
typedef struct {
    const void *x;
    const float *weight, *bias; // may be NULL
    void *y;
    float *statistics; // [rows, 2]: mean and inverse standard deviation
    int64_t width;
    float epsilon;
    bool centred; // false for RMS norm, whose mean is taken as 0
} xl_layer_norm_args;

// Grid: whole rows. `dx` may overwrite `dy` or `earlier`.
typedef struct {
    const void *x, *dy;
    const void *earlier; // a gradient that x already has, as from a residual path; may be NULL
    const float *weight, *statistics;
    void *dx;
    int64_t width;
    bool centred;
} xl_layer_norm_backward_args;

// Grid: the tensor, in slabs.
typedef struct {
    const void *x, *dy;
    const float *statistics;
    float *weight_sums, *bias_sums; // [slabs, width]; may be NULL
    int64_t width;
} xl_layer_norm_parameters_args;

#ifdef XL_LANES

XL_KERNEL(layer_norm) {
    const float share = 1 / (float)args->width;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->width;
        xl_pack sum = xl_splat(0);
        if (args->centred)
            XL_FOR_COLUMNS (span, tile)
                sum = sum + xl_load(tile.dtype, args->x, offset, span);
        const float mean = xl_row_sum(sum) * share;
        xl_pack squares = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack x = xl_load(tile.dtype, args->x, offset, span) - mean;
            squares = squares + xl_zero_unless(xl_in_span(span), x * x);
        }
        const float inverse_std = 1 / sqrtf(xl_row_sum(squares) * share + args->epsilon);
        if (xl_leads_row()) {
            args->statistics[2 * row] = mean;
            args->statistics[2 * row + 1] = inverse_std;
        }
        XL_FOR_COLUMNS (span, tile) {
            xl_pack y = (xl_load(tile.dtype, args->x, offset, span) - mean) * inverse_std;
            if (args->weight)
                y = y * xl_load(XL_F32, args->weight, 0, span);
            if (args->bias)
                y = y + xl_load(XL_F32, args->bias, 0, span);
            xl_store(tile.dtype, args->y, offset, span, y);
        }
    }
}

XL_INLINE xl_pack xl_standardised(xl_dtype dtype, const void *x, const float *statistics,
                                  int64_t row, int64_t width, xl_span span) {
    return (xl_load(dtype, x, row * width, span) - statistics[2 * row]) * statistics[2 * row + 1];
}

XL_INLINE xl_pack xl_weighted_gradient(const xl_layer_norm_backward_args *args, xl_dtype dtype,
                                       int64_t row, xl_span span) {
    const xl_pack dy = xl_load(dtype, args->dy, row * args->width, span);
    return args->weight ? dy * xl_load(XL_F32, args->weight, 0, span) : dy;
}

XL_KERNEL(layer_norm_backward) {
    const int64_t width = args->width;
    const float share = 1 / (float)width;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        xl_pack sum = xl_splat(0);
        xl_pack products = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack gradient = xl_weighted_gradient(args, tile.dtype, row, span);
            sum = sum + gradient;
            products = products + gradient * xl_standardised(tile.dtype, args->x, args->statistics,
                                                             row, width, span);
        }
        const float mean = args->centred ? xl_row_sum(sum) * share : 0;
        const float slope = xl_row_sum(products) * share;
        const float inverse_std = args->statistics[2 * row + 1];
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack x =
                xl_standardised(tile.dtype, args->x, args->statistics, row, width, span);
            xl_pack dx = (xl_weighted_gradient(args, tile.dtype, row, span) - mean - x * slope) *
                         inverse_std;
            if (args->earlier)
                dx = dx + xl_load(tile.dtype, args->earlier, row * width, span);
            xl_store(tile.dtype, args->dx, row * width, span, dx);
        }
    }
}

XL_KERNEL(layer_norm_parameters) {
    const int64_t width = args->width;
    XL_FOR_COLUMNS (span, tile) {
        xl_pack sum = xl_splat(0);
        xl_pack products = xl_splat(0);
        XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
            const xl_pack dy = xl_load(tile.dtype, args->dy, row * width, span);
            sum = sum + dy;
            products = products + dy * xl_standardised(tile.dtype, args->x, args->statistics, row,
                                                       width, span);
        }
        if (args->weight_sums)
            xl_store_column_sum(args->weight_sums, tile.slab * width, span, products);
        if (args->bias_sums)
            xl_store_column_sum(args->bias_sums, tile.slab * width, span, sum);
    }
}

#endif
