// Sums, copies, and the bias and ReLU that follow a product. Outputs may overwrite inputs, except
// in a transposition.
#pragma once

#include "worker/device/kernels/functions.h"

// Grid: 1 x elements.
typedef struct {
    const void *a, *b;
    void *sum;
} xl_add_args;

// Grid: 1 x elements.
typedef struct {
    const void *narrow;
    float *wide;
} xl_widen_args;

// Cuts rows short, or pads them with zeros. Grid: rows x `to_width`.
typedef struct {
    const void *from;
    void *to;
    int64_t from_width, to_width;
    bool widens; // `to` is fp32
} xl_resize_rows_args;

// From [batch, width, height] to [batch, height, width]. Grid: (batch x height) x width.
typedef struct {
    const void *x;
    void *y;
    xl_divisor height;
    int64_t width;
} xl_transpose_args;

// Grid: rows x width.
typedef struct {
    const void *x;
    const void *bias; // may be NULL
    void *y;
    int64_t width;
    bool relu;
} xl_epilogue_args;

// Grid: rows x width, in slabs. Without `x` it is a plain column sum.
typedef struct {
    const void *dy;
    const void *x; // the activation's input, for which a ReLU's output serves; NULL without one
    void *dx;      // written only with `x`
    float *sums;   // [slabs, width]; may be NULL
    int64_t width;
    xl_activation activation;
} xl_epilogue_backward_args;

// The spacing is a multiple of every back end's tile, so that a tile has one item to sum.
enum { XL_MAX_COLUMN_SUMS = 24, XL_COLUMN_SUM_SPACING = 128 };

typedef struct {
    const void *matrix; // [rows, width]
    float *sums;
    int64_t first; // among the grid's columns
    int64_t rows, width;
    bool bf16; // else fp32
} xl_column_sum_item;

// Grid: 1 x the items' columns side by side, in one slab.
typedef struct {
    xl_column_sum_item items[XL_MAX_COLUMN_SUMS];
    int count;
} xl_column_sums_args;

#ifdef XL_LANES

XL_KERNEL(add) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            xl_store(tile.dtype, args->sum, 0, span,
                     xl_load(tile.dtype, args->a, 0, span) + xl_load(tile.dtype, args->b, 0, span));
}

XL_KERNEL(widen) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            xl_store(XL_F32, args->wide, 0, span, xl_load(tile.dtype, args->narrow, 0, span));
}

XL_KERNEL(resize_rows) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            const xl_span held = xl_span_at(span.first, args->from_width);
            const xl_pack value =
                held.count > 0 ? xl_load(tile.dtype, args->from, row * args->from_width, held)
                               : xl_splat(0);
            if (args->widens)
                xl_store(XL_F32, args->to, row * args->to_width, span, value);
            else
                xl_store(tile.dtype, args->to, row * args->to_width, span, value);
        }
}

XL_KERNEL(transpose) {
    const int64_t height = args->height.value;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t top = (int64_t)xl_divide(row, args->height) * height;
        const int64_t from = top * args->width + row - top;
        XL_FOR_COLUMNS (span, tile) {
            xl_pack value = xl_splat(0);
            XL_FOR_LANES (lane, span)
                value[lane] = xl_load_one(tile.dtype, args->x, from + (span.first + lane) * height);
            xl_store(tile.dtype, args->y, row * args->width, span, value);
        }
    }
}

XL_KERNEL(epilogue) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            xl_pack value = xl_load(tile.dtype, args->x, row * args->width, span);
            if (args->bias)
                value = value + xl_load(tile.dtype, args->bias, 0, span);
            xl_store(tile.dtype, args->y, row * args->width, span,
                     args->relu ? xl_relu(value) : value);
        }
}

// Row by row, since going down wide columns defeats a processor's caches.
XL_KERNEL(epilogue_backward) {
    enum { ROWS_AHEAD = 8 };
    const int64_t bytes = tile.dtype == XL_F32 ? 4 : 2;
    xl_pack sums[XL_SLAB_SPANS] = {xl_splat(0)};
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->width;
        if (args->x && row + ROWS_AHEAD < tile.row_end) // the forward pass left it long ago
            xl_prefetch((const char *)args->x +
                            (offset + ROWS_AHEAD * args->width + tile.column_begin) * bytes,
                        (tile.column_end - tile.column_begin) * bytes);
        unsigned index = 0;
        XL_FOR_COLUMNS (span, tile) {
            xl_pack gradient = xl_load(tile.dtype, args->dy, offset, span);
            if (args->x) {
                gradient = xl_gradient_behind(args->activation,
                                              xl_load(tile.dtype, args->x, offset, span), gradient);
                xl_store(tile.dtype, args->dx, offset, span, gradient);
            }
            xl_pack *sum = &sums[index++ % XL_SLAB_SPANS];
            *sum = *sum + gradient;
        }
    }
    unsigned index = 0;
    XL_FOR_COLUMNS (span, tile)
        if (args->sums)
            xl_store_column_sum(args->sums, tile.slab * args->width, span,
                                sums[index++ % XL_SLAB_SPANS]);
}

XL_KERNEL(column_sums) {
    int index = args->count - 1;
    while (args->items[index].first > tile.column_begin)
        index--;
    const xl_column_sum_item item = args->items[index];
    tile.column_begin -= item.first;
    tile.column_end = xl_min(tile.column_end - item.first, item.width);
    XL_FOR_COLUMNS (span, tile) {
        xl_pack sum = xl_splat(0);
        XL_FOR_ROWS (row, 0, item.rows)
            sum = sum + (item.bf16 ? xl_load(XL_BF16, item.matrix, row * item.width, span)
                                   : xl_load(XL_F32, item.matrix, row * item.width, span));
        xl_store_column_sum(item.sums, 0, span, sum);
    }
}

#endif
