// Copies between a [batch, length, heads, head size] tensor and one padded matrix for each head,
// which is what a batched product takes.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: rows of the matrices, which follow one another, x their width.
typedef struct {
    void *tensor;
    void *matrices;          // fp32 on the way back to the tensor
    int64_t first_row, rows; // among those of all the tensor's matrices; the grid may have more
    xl_divisor matrix_rows, heads;
    int64_t length, head_size, pitch, width;
} xl_split_heads_args;
typedef xl_split_heads_args xl_merge_heads_args;

#ifdef XL_LANES

// Where a row begins in the tensor, or -1 if it is padding.
XL_INLINE int64_t xl_place_of_head_row(const xl_split_heads_args *args, int64_t row) {
    const int64_t matrix = xl_divide(args->first_row + row, args->matrix_rows);
    const int64_t position = args->first_row + row - matrix * args->matrix_rows.value;
    const int64_t sample = xl_divide(matrix, args->heads);
    if (row >= args->rows || position >= args->length)
        return -1;
    return (sample * args->length + position) * args->pitch +
           (matrix - sample * args->heads.value) * args->head_size;
}

XL_KERNEL(split_heads) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t place = xl_place_of_head_row(args, row);
        XL_FOR_COLUMNS (span, tile) {
            const xl_span inside = xl_span_at(span.first, args->head_size);
            xl_store(tile.dtype, args->matrices, row * args->width, span,
                     place >= 0 && inside.count > 0
                         ? xl_load(tile.dtype, args->tensor, place, inside)
                         : xl_splat(0));
        }
    }
}

XL_KERNEL(merge_heads) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t place = xl_place_of_head_row(args, row);
        XL_FOR_COLUMNS (span, tile) {
            const xl_span inside = xl_span_at(span.first, args->head_size);
            if (place >= 0 && inside.count > 0)
                xl_store(tile.dtype, args->tensor, place, inside,
                         xl_load(XL_F32, args->matrices, row * args->width, inside));
        }
    }
}

#endif
