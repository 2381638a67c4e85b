// The one operation on vectors of all parameters that an optimizer on the host needs.
#pragma once

#include "worker/device/kernels/update.h"

// result = a x + b y. The pointers are device memory, and any may be NULL.
typedef struct {
    const float *x; // NULL for the latest mean gradient
    const float *y;
    const float *other; // of the dot product with the result
    float *result;
    void *rounded; // a copy of the result in bf16
    float a, b;
} xl_vector_order;

// Of one row of the result.
typedef struct {
    float dot, largest, total; // the last two of magnitudes
} xl_vector_measures;

// Grid: whole rows of `row_length`, the last perhaps cut short by `count`.
typedef struct {
    const xl_vector_order *order;
    xl_gradient_source gradient;
    xl_vector_measures *measures;
    int64_t count, row_length;
} xl_vector_sum_args;

#ifdef XL_LANES

XL_KERNEL(vector_sum) {
    const xl_vector_order order = *args->order;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->row_length;
        tile.column_end = xl_min(args->row_length, args->count - offset);
        xl_pack dot = xl_splat(0);
        xl_pack largest = dot;
        xl_pack total = dot;
        XL_FOR_COLUMNS (span, tile) {
            xl_pack value = (order.x ? xl_load(XL_F32, order.x, offset, span)
                                     : xl_mean_gradient(&args->gradient, offset, span)) *
                            order.a;
            if (order.y)
                value = value + xl_load(XL_F32, order.y, offset, span) * order.b;
            if (order.result)
                xl_store(XL_F32, order.result, offset, span, value);
            if (order.rounded)
                xl_store(XL_BF16, order.rounded, offset, span, value);
            if (order.other)
                dot = dot + value * xl_load(XL_F32, order.other, offset, span);
            largest = xl_larger(xl_magnitude(value), largest);
            total = total + xl_magnitude(value);
        }
        const xl_vector_measures measures = {xl_row_sum(dot), xl_row_max(largest),
                                             xl_row_sum(total)};
        if (xl_leads_row())
            args->measures[row] = measures;
    }
}

#endif
