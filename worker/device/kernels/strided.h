// Arithmetic, copies and sums over tensors seen through strides, which may be 0 to broadcast.
#pragma once

#include "worker/device/kernels/helpers.h"

enum { XL_OPERAND_A, XL_OPERAND_B, XL_OPERAND_RESULT, XL_OPERANDS };
enum { XL_MAX_WALK_AXES = 6 };

// How a grid's rows and columns map to each operand's elements.
typedef struct {
    int axes; // that make up a row's number, innermost first
    xl_divisor size[XL_MAX_WALK_AXES];
    int64_t stride[XL_MAX_WALK_AXES][XL_OPERANDS];
    int64_t column_stride[XL_OPERANDS], start[XL_OPERANDS];
} xl_walk;

// Each term is a x scale, times b if `multiplies`, or plus b x b_scale. `b` may be NULL.
typedef struct {
    const void *a, *b;
    void *result;
    xl_walk walk;
    float scale, b_scale;
    bool multiplies;
    int64_t result_width; // of a sum
    bool fp32_result;     // of a sum
} xl_strided_args;

// Stores each term. Grid: the walk's.
typedef xl_strided_args xl_strided_map_args;
// Stores the sum of each slab's terms as a row of a dense result. Grid: the walk's, in slabs.
typedef xl_strided_args xl_strided_sum_args;

// Grid: 1 x elements.
typedef struct {
    void *values;
} xl_clear_args;

#ifdef XL_LANES

typedef struct {
    int64_t of[XL_OPERANDS];
} xl_offsets;

XL_INLINE xl_offsets xl_row_offsets(const xl_walk *walk, int64_t row) {
    xl_offsets offsets = {{walk->start[0], walk->start[1], walk->start[2]}};
    for (int axis = 0; axis < walk->axes; axis++) {
        const int64_t outer = xl_divide(row, walk->size[axis]);
        for (int operand = 0; operand < XL_OPERANDS; operand++)
            offsets.of[operand] +=
                (row - outer * walk->size[axis].value) * walk->stride[axis][operand];
        row = outer;
    }
    return offsets;
}

XL_INLINE xl_pack xl_load_strided(xl_dtype dtype, const void *base, int64_t offset, int64_t stride,
                                  xl_span span) {
    if (stride == 1)
        return xl_load(dtype, base, offset, span);
    xl_pack value = xl_splat(xl_load_one(dtype, base, offset));
    if (stride != 0)
        XL_FOR_LANES (lane, span)
            value[lane] = xl_load_one(dtype, base, offset + (span.first + lane) * stride);
    return value;
}

XL_INLINE xl_pack xl_strided_term(const xl_strided_args *args, xl_dtype dtype, xl_offsets at,
                                  xl_span span) {
    const int64_t *strides = args->walk.column_stride;
    const xl_pack a =
        xl_load_strided(dtype, args->a, at.of[XL_OPERAND_A], strides[XL_OPERAND_A], span) *
        args->scale;
    if (!args->b)
        return a;
    const xl_pack b =
        xl_load_strided(dtype, args->b, at.of[XL_OPERAND_B], strides[XL_OPERAND_B], span);
    return args->multiplies ? a * b : a + b * args->b_scale;
}

XL_KERNEL(strided_map) {
    const int64_t stride = args->walk.column_stride[XL_OPERAND_RESULT];
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_offsets at = xl_row_offsets(&args->walk, row);
        const int64_t to = at.of[XL_OPERAND_RESULT];
        XL_FOR_COLUMNS (span, tile) {
            xl_pack term = xl_strided_term(args, tile.dtype, at, span);
            if (stride == 1)
                xl_store(tile.dtype, args->result, to, span, term);
            else
                XL_FOR_LANES (lane, span)
                    xl_store_one(tile.dtype, args->result, to + (span.first + lane) * stride,
                                 term[lane]);
        }
    }
}

XL_KERNEL(strided_sum) {
    const int64_t to = tile.slab * args->result_width;
    XL_FOR_COLUMNS (span, tile) {
        xl_pack sum = xl_splat(0);
        XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
            sum = sum + xl_strided_term(args, tile.dtype, xl_row_offsets(&args->walk, row), span);
        sum = xl_column_sum(sum);
        if (xl_leads_column() && args->fp32_result)
            xl_store(XL_F32, args->result, to, span, sum);
        else if (xl_leads_column())
            xl_store(tile.dtype, args->result, to, span, sum);
    }
}

XL_KERNEL(clear) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            xl_store(tile.dtype, args->values, 0, span, xl_splat(0));
}

#endif
