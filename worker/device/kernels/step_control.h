// The kernels around the passes: taking the ticket, adding up passes, and reporting to the host.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: 1 x the ticket's 32-bit words.
typedef struct {
    const float *ring;
    float *ticket;
    float *requests; // their place among the sums
    const xl_control *control;
    int64_t words;
} xl_fetch_ticket_args;

// Grid: 1 x elements. The first pass overwrites the total.
typedef struct {
    const float *addend;
    float *total;
} xl_accumulate_args;

// Grid: whole rows of `row_length`, the last perhaps cut short by `count`. Both are multiples of 4.
typedef struct {
    const float *values;
    float *sums; // one for each row
    int64_t count, row_length;
} xl_sum_squares_args;

// Grid: one whole row.
typedef struct {
    const float *squares; // of the gradient; none in evaluation
    const float *p_norm;  // clipped and reported instead of the Euclidean norm; may be NULL
    const float *sums;
    int64_t square_count, sum_count;
    int loss_index, count_index;
    float max_norm; // of the gradient; infinity for no clipping
    int64_t slots;
    xl_control *control;
    char *ring;
} xl_report_args;

#ifdef XL_LANES

XL_KERNEL(fetch_ticket) {
    const int64_t offset = args->control->slot * args->words;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        XL_FOR_COLUMNS (span, tile)
            xl_store(XL_F32, args->ticket, 0, span, xl_load(XL_F32, args->ring, offset, span));
        tile.column_end = xl_min(tile.column_end, XL_REQUESTS);
        XL_FOR_COLUMNS (span, tile)
            xl_store(XL_F32, args->requests, 0, span, xl_load(XL_F32, args->ring, offset, span));
    }
}

XL_KERNEL(accumulate) {
    const bool first = tile.pass->index == 0;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack addend = xl_load(XL_F32, args->addend, 0, span);
            xl_store(XL_F32, args->total, 0, span,
                     first ? addend : addend + xl_load(XL_F32, args->total, 0, span));
        }
}

// The quarters of a row go side by side, so that no addition waits for the one before.
XL_KERNEL(sum_squares) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->row_length;
        tile.column_end = xl_min(args->row_length, args->count - offset) / 4;
        xl_pack squares[4] = {xl_splat(0)};
        XL_FOR_COLUMNS (span, tile)
            for (int i = 0; i < 4; i++) {
                const xl_pack value =
                    xl_load(XL_F32, args->values, offset + i * tile.column_end, span);
                squares[i] = squares[i] + value * value;
            }
        const float sum = xl_row_sum(squares[0] + squares[1] + (squares[2] + squares[3]));
        if (xl_leads_row())
            args->sums[row] = sum;
    }
}

XL_INLINE void xl_judge_gradient(const xl_report_args *args, float squared_norm,
                                 xl_report *report) {
    const float count = args->sums[args->count_index];
    const float mean = count > 0 ? 1 / count : 0;
    const float norm = (args->p_norm ? *args->p_norm : sqrtf(squared_norm)) * mean;
    if (!isfinite(squared_norm) || !isfinite(args->sums[args->loss_index]))
        args->control->frozen = 1;
    args->control->gradient_scale = mean * fminf(1, args->max_norm / (norm + 1e-6F));
    report->non_finite = args->control->frozen;
    report->faulty_variable = args->control->faulty_variable;
    report->gradient_norm = norm;
}

XL_KERNEL(report) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        // Only the leader reads the slot, since it also moves it on.
        const int64_t slot =
            (int64_t)xl_row_max(xl_splat(xl_leads_row() ? (float)args->control->slot : 0));
        xl_report *report = (xl_report *)(args->ring + slot * XL_REPORT_BYTES(args->sum_count));
        tile.column_end = args->sum_count;
        XL_FOR_COLUMNS (span, tile)
            xl_store(XL_F32, report->sums, 0, span, xl_load(XL_F32, args->sums, 0, span));
        xl_pack squares = xl_splat(0);
        tile.column_end = args->square_count;
        XL_FOR_COLUMNS (span, tile)
            squares = squares + xl_load(XL_F32, args->squares, 0, span);
        const float squared_norm = xl_row_sum(squares);
        if (!xl_leads_row())
            continue;
        if (args->squares)
            xl_judge_gradient(args, squared_norm, report);
        args->control->slot = (slot + 1) % args->slots;
    }
}

#endif
