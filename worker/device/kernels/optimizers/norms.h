// Sums and norms over fixed runs of values, whose bits depend on neither threads nor ranks.
#pragma once

#include "worker/device/kernels/update.h"

typedef struct {
    int64_t first, count;
} xl_segment;

// Grid: a whole row for each segment.
typedef struct {
    const float *values;
    const xl_segment *segments;
    float *sums;
} xl_segment_sums_args;

// The p-norm of each row. That of their norms is the whole's.
// Grid: whole rows of `row_length`, the last perhaps cut short by `count`.
typedef struct {
    const float *values;
    float *norms;
    int64_t count, row_length;
    float order; // p; may be infinite
} xl_row_norms_args;

#ifdef XL_LANES

XL_KERNEL(segment_sums) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_segment segment = args->segments[row];
        tile.column_end = segment.count;
        xl_pack terms = xl_splat(0);
        XL_FOR_COLUMNS (span, tile)
            terms = terms + xl_load(XL_F32, args->values, segment.first, span);
        const float sum = xl_row_sum(terms);
        if (xl_leads_row())
            args->sums[row] = sum;
    }
}

// Powers are taken of shares of the largest value, so that no order makes them overflow.
XL_KERNEL(row_norms) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->row_length;
        tile.column_end = xl_min(args->row_length, args->count - offset);
        xl_pack peaks = xl_splat(0);
        XL_FOR_COLUMNS (span, tile)
            peaks = xl_larger(xl_magnitude(xl_load(XL_F32, args->values, offset, span)), peaks);
        float norm = xl_row_max(peaks);
        if (args->order < INFINITY && norm > 0) {
            xl_pack powers = xl_splat(0);
            XL_FOR_COLUMNS (span, tile) {
                const xl_pack share =
                    xl_magnitude(xl_load(XL_F32, args->values, offset, span)) / norm;
                powers =
                    powers + (args->order == 1 ? share : xl_exp(xl_logarithm(share) * args->order));
            }
            norm *= powf(xl_row_sum(powers), 1 / args->order);
        }
        if (xl_leads_row())
            args->norms[row] = norm;
    }
}

#endif
