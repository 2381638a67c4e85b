// Products and copies of fp32 matrices that stay in cache, for use inside a kernel. At these sizes
// a library's call and its repacking of the operands cost as much as the arithmetic.
//
// Columns are padded with zeros to whole packs, and a product's rows to whole tiles.
#pragma once

#include "worker/device/cpu/lanes.h"

enum { XL_TILE_ROWS = XL_LANES == 16 ? 8 : 4, XL_TILE_PACKS = 3, XL_DEPTH_RUN = 128 };

typedef struct {
    float *data;
    int64_t pitch;
} xl_small_matrix;

// c[rows, columns] = a[rows, depth] b[depth, columns]
typedef struct {
    xl_small_matrix a, b, c;
    int64_t rows, columns, depth;
    bool transpose_a;
    bool accumulate; // into c
} xl_small_product;

XL_INLINE xl_pack *xl_pack_at(xl_small_matrix matrix, int64_t row, int64_t column) {
    return (xl_pack *)(matrix.data + row * matrix.pitch + column);
}

// The sums of a tile stay in registers. `packs` and `transposed` are constants.
XL_INLINE void xl_multiply_panel(xl_small_product product, int64_t column, int packs,
                                 bool transposed) {
    const int64_t down = transposed ? 1 : product.a.pitch;
    const int64_t along = transposed ? product.a.pitch : 1;
    for (int64_t row = 0; row < product.rows; row += XL_TILE_ROWS) {
        xl_pack sums[XL_TILE_ROWS * XL_TILE_PACKS];
#pragma GCC unroll 24
        for (int i = 0; i < XL_TILE_ROWS * packs; i++)
            sums[i] = product.accumulate ? xl_pack_at(product.c, row + i / packs, column)[i % packs]
                                         : xl_splat(0);
        const float *a = product.a.data + row * down;
        int64_t step = 0;
        do {
            const xl_pack *b = xl_pack_at(product.b, step, column);
#pragma GCC unroll 24
            for (int i = 0; i < XL_TILE_ROWS * packs; i++)
                sums[i] += a[i / packs * down + step * along] * b[i % packs];
        } while (++step < product.depth);
#pragma GCC unroll 24
        for (int i = 0; i < XL_TILE_ROWS * packs; i++)
            xl_pack_at(product.c, row + i / packs, column)[i % packs] = sums[i];
    }
}

XL_INLINE void xl_multiply_panels(xl_small_product product, bool transposed) {
    int64_t column = 0;
    for (int64_t left = xl_divide_up(product.columns, XL_LANES); left > 0;) {
        const int64_t packs = left == 4 ? 2 : xl_min(left, XL_TILE_PACKS);
        if (packs == 3)
            xl_multiply_panel(product, column, 3, transposed);
        else if (packs == 2)
            xl_multiply_panel(product, column, 2, transposed);
        else
            xl_multiply_panel(product, column, 1, transposed);
        column += packs * XL_LANES;
        left -= packs;
    }
}

// Goes through the depth in runs, so that a panel of `b` stays in the nearest cache.
static __attribute__((noinline)) void xl_multiply_small(xl_small_product product) {
    for (int64_t left = product.depth; left > 0; left -= XL_DEPTH_RUN) {
        product.depth = xl_min(left, XL_DEPTH_RUN);
        if (product.transpose_a)
            xl_multiply_panels(product, true);
        else
            xl_multiply_panels(product, false);
        product.a.data += product.depth * (product.transpose_a ? product.a.pitch : 1);
        product.b.data += product.depth * product.b.pitch;
        product.accumulate = true;
    }
}

// Rows and columns of a tensor in memory.
typedef struct {
    xl_dtype dtype;
    void *base;
    int64_t first, pitch, rows, columns;
} xl_window;

XL_INLINE xl_pack xl_window_pack(xl_window window, int64_t row, int64_t column) {
    if (row >= window.rows)
        return xl_splat(0);
    return xl_load(window.dtype, window.base, window.first + row * window.pitch,
                   xl_span_at(column, window.columns));
}

XL_INLINE void xl_read_window(xl_window window, xl_small_matrix to) {
    for (int64_t row = 0; row < xl_round_up(window.rows, XL_TILE_ROWS); row++)
        for (int64_t column = 0; column < window.columns; column += XL_LANES)
            *xl_pack_at(to, row, column) = xl_window_pack(window, row, column);
}

XL_INLINE void xl_write_window(xl_window window, xl_small_matrix from) {
    for (int64_t row = 0; row < window.rows; row++)
        for (int64_t column = 0; column < window.columns; column += XL_LANES)
            xl_store(window.dtype, window.base, window.first + row * window.pitch,
                     xl_span_at(column, window.columns), *xl_pack_at(from, row, column));
}

// A head's rows are short and far apart, so the processor does not fetch them ahead by itself.
XL_INLINE void xl_prefetch_window(xl_window window) {
    const int64_t width = xl_width_of(window.dtype);
    const int64_t cache_line = 64;
    const char *first = (const char *)window.base + window.first * width;
    for (int64_t row = 0; row < window.rows; row++)
        for (int64_t byte = 0; byte < window.columns * width; byte += cache_line)
            __builtin_prefetch(first + row * window.pitch * width + byte, 0, 2);
}

// Exchanges the off-diagonal quarters of ever smaller squares.
XL_INLINE void xl_transpose_square(xl_pack square[XL_LANES]) {
#pragma GCC unroll 4
    for (int distance = XL_LANES / 2; distance > 0; distance /= 2) {
        const xl_mask right = (__builtin_convertvector(xl_lane_numbers(), xl_mask) & distance) != 0;
#pragma GCC unroll 16
        for (int row = 0; row < XL_LANES; row++) {
            if (row & distance)
                continue;
            const xl_pack upper = square[row];
            const xl_pack lower = square[row + distance];
            square[row] = xl_select(right, xl_swap_lanes(lower, distance), upper);
            square[row + distance] = xl_select(right, lower, xl_swap_lanes(upper, distance));
        }
    }
}

XL_INLINE void xl_read_window_transposed(xl_window window, xl_small_matrix to) {
    for (int64_t row = 0; row < window.rows; row += XL_LANES)
        for (int64_t column = 0; column < window.columns; column += XL_LANES) {
            xl_pack square[XL_LANES];
#pragma GCC unroll 16
            for (int i = 0; i < XL_LANES; i++)
                square[i] = xl_window_pack(window, row + i, column);
            xl_transpose_square(square);
#pragma GCC unroll 16
            for (int i = 0; i < XL_LANES; i++)
                *xl_pack_at(to, column + i, row) = square[i];
        }
}
