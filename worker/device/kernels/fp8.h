// Casts to the 8-bit floats that large products multiply, and the scales that keep them in range.
//
// A cast notes its matrix's largest magnitude by setting one of a row of marks, one for each power
// of two. Marks need no atomics, and a sum of them over passes and ranks still shows the largest.
#pragma once

#include "worker/device/kernels/functions.h"

enum {
    XL_FP8_RUN = 16,          // elements; cuBLASLt wants each line to be a multiple of this
    XL_FP8_LEAST_WIDTH = 256, // of a weight, either way, for its products to be in fp8
    XL_FP8_MARKS = 128,       // mark 0 is never set, and stands for nothing seen
    XL_FP8_MARK_OF_ONE = 80,  // for magnitudes in [1, 2)
    XL_FP8_SCALE_FLOATS = 4   // between scales, which aligns each to 16 bytes
};

// Grid: runs of rows x width, in slabs. The sources are bf16.
typedef struct {
    const void *source;
    const void *saved; // for a gradient, the activation's input; NULL without one
    xl_activation activation;
    uint8_t *plain;      // [rows, width]; may be NULL
    uint8_t *transposed; // [width, runs x XL_FP8_RUN], padded with zeros; may be NULL
    float *sums;         // of a gradient's columns, [slabs, width]; may be NULL
    const float *scale;  // what a code stands for is its value times this
    float *marks;        // may be NULL
    int64_t rows, runs, width;
    int64_t sample_rows; // tells which rows are spare; 0 if none are
} xl_cast_fp8_args;      // to E4M3, after the activation

typedef xl_cast_fp8_args xl_cast_fp8_gradient_args; // to E5M2, behind the activation

// Grid: 1 x elements. To bf16, which holds every code times its scale.
typedef struct {
    const uint8_t *codes;
    const float *scale;
    void *values;
    bool e5m2;
} xl_widen_fp8_args;

// Grid: whole rows, matrices x XL_FP8_MARKS.
typedef struct {
    const float *marks;
    float *levels; // for each matrix, the highest mark of late
    float fall;    // the most that a level drops in one step
    const xl_control *control;
} xl_follow_marks_args;

// Grid: whole rows, matrices x XL_FP8_MARKS. Also clears the marks.
typedef struct {
    const float *levels;
    float *scales, *marks;
    int aim; // magnitudes at the level get codes from 2^aim up
} xl_set_fp8_scales_args;

#ifdef XL_LANES

typedef struct __attribute__((aligned(XL_FP8_RUN))) {
    uint32_t words[XL_FP8_RUN / 4];
} xl_fp8_run;

// What a member gathers on its way down a span.
typedef struct {
    xl_pack largest, sum;
} xl_fp8_tally;

XL_INLINE float xl_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Without a branch, so that a GPU thread has several of these loads under way at once.
XL_INLINE xl_pack xl_load_for_cast(const xl_cast_fp8_args *args, const void *base, int64_t row,
                                   xl_span span) {
    return xl_load_bf16_whole(base, xl_min(row, args->rows - 1) * args->width + span.first);
}

// Casts four rows, and shifts each column's four codes into the end of its run.
XL_INLINE void xl_cast_four_rows(const xl_cast_fp8_args *args, bool gradient, int64_t top,
                                 int64_t real_rows, xl_span span, xl_fp8_run *runs,
                                 xl_fp8_tally *tally) {
    const bool activates = args->activation.function != XL_NO_FUNCTION;
    const float gain = 1 / *args->scale;
    xl_pack values[4];
    xl_pack saved[4];
    XL_UNROLL for (int i = 0; i < 4; i++) {
        values[i] = saved[i] = xl_load_for_cast(args, args->source, top + i, span);
        if (gradient && activates)
            saved[i] = xl_load_for_cast(args, args->saved, top + i, span);
    }
    uint32_t words[XL_LANES] = {0};
    XL_UNROLL for (int i = 0; i < 4; i++) {
        xl_pack value = values[i];
        if (activates)
            value = gradient ? xl_gradient_behind(args->activation, saved[i], value)
                             : xl_evaluate(args->activation, value).value;
        if (top + i >= (activates ? real_rows : args->rows))
            value = xl_splat(0);
        if (top + i < real_rows)
            tally->largest = xl_larger(xl_magnitude(value), tally->largest);
        tally->sum = tally->sum + value;
        // The second term turns an infinity into a NaN, which saturation does not hide.
        xl_octets codes = xl_to_fp8(value * gain + value * 0.0F, gradient);
        if (args->plain && top + i < args->rows)
            *(xl_octets *)(args->plain + (top + i) * args->width + span.first) = codes;
        XL_UNROLL for (int lane = 0; lane < XL_LANES; lane++) {
            words[lane] |= (uint32_t)codes[lane] << 8 * i;
        }
    }
    XL_UNROLL for (int lane = 0; lane < XL_LANES; lane++) {
        const uint32_t *earlier = runs[lane].words;
        const xl_fp8_run shifted = {{earlier[1], earlier[2], earlier[3], words[lane]}};
        runs[lane] = shifted;
    }
}

XL_INLINE void xl_mark_largest(float *marks, xl_pack magnitudes) {
    float largest = 0;
    XL_UNROLL for (int lane = 0; lane < XL_LANES; lane++) {
        largest = fmaxf(largest, magnitudes[lane]);
    }
    uint32_t bits;
    memcpy(&bits, &largest, sizeof bits);
    const int64_t mark =
        xl_max(xl_min((int)(bits >> 23) - 127 + XL_FP8_MARK_OF_ONE, XL_FP8_MARKS - 1), 1);
    if (largest > 0 && marks[mark] == 0) // most find it set, and need not queue to write it
        marks[mark] = 1;
}

// A member takes a whole run of rows, so both copies are written 16 bytes or more at a time, with
// no shared memory. The width is a multiple of the run, so a span is whole or empty.
XL_INLINE void xl_cast_tile(const xl_cast_fp8_args *args, xl_tile tile, bool gradient) {
    const int64_t real_rows = args->sample_rows ? tile.pass->rows * args->sample_rows : args->rows;
    XL_FOR_COLUMNS (span, tile) {
        xl_fp8_tally tally = {xl_splat(0), xl_splat(0)};
        XL_FOR_ROWS (run, tile.row_begin, span.count > 0 ? tile.row_end : 0) {
            xl_fp8_run runs[XL_LANES] = {{{0}}};
            for (int64_t top = run * XL_FP8_RUN; top < (run + 1) * XL_FP8_RUN; top += 4)
                xl_cast_four_rows(args, gradient, top, real_rows, span, runs, &tally);
            if (args->transposed)
                XL_FOR_LANES (lane, span)
                    ((xl_fp8_run *)args->transposed)[(span.first + lane) * args->runs + run] =
                        runs[lane];
        }
        if (args->marks)
            xl_mark_largest(args->marks, tally.largest);
        if (gradient && args->sums)
            xl_store_column_sum(args->sums, tile.slab * args->width, span, tally.sum);
    }
}

XL_KERNEL(cast_fp8) {
    xl_cast_tile(args, tile, false);
}

XL_KERNEL(cast_fp8_gradient) {
    xl_cast_tile(args, tile, true);
}

// No cast makes an infinity, and the NaN that it makes has all bits set.
XL_INLINE float xl_from_fp8(uint32_t code, bool e5m2) {
    const int digits = e5m2 ? 2 : 3;
    const uint32_t rebias = e5m2 ? 127 - 15 : 127 - 7;
    const uint32_t size = code & 0x7f;
    const float normal = xl_float_of_bits((size << (23 - digits)) + (rebias << 23));
    const float subnormal = (float)(int)size * (e5m2 ? 0x1p-16F : 0x1p-9F);
    const float magnitude = size == 0x7f ? NAN : (size >> digits ? normal : subnormal);
    return code & 0x80 ? -magnitude : magnitude;
}

XL_KERNEL(widen_fp8) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            xl_pack value = xl_load(XL_U8, args->codes, 0, span);
            XL_UNROLL for (int lane = 0; lane < XL_LANES; lane++) {
                value[lane] = xl_from_fp8((int)value[lane], args->e5m2);
            }
            xl_store(XL_BF16, args->values, 0, span, value * *args->scale);
        }
}

XL_KERNEL(follow_marks) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        xl_pack highest = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            const xl_mask set =
                xl_load(XL_F32, args->marks, row * XL_FP8_MARKS, span) > xl_splat(0);
            highest = xl_select(set, xl_lane_numbers() + (float)span.first, highest);
        }
        const float mark = xl_row_max(highest);
        if (xl_leads_row() && mark > 0 && !args->control->frozen)
            args->levels[row] = fmaxf(mark, args->levels[row] - args->fall);
    }
}

// Powers of two, so that a scale changes no digit of a value that stays in range.
XL_KERNEL(set_fp8_scales) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        XL_FOR_COLUMNS (span, tile)
            xl_store(XL_F32, args->marks, row * XL_FP8_MARKS, span, xl_splat(0));
        const int level = (int)ceilf(args->levels[row]);
        const int exponent = level > 0 ? level - XL_FP8_MARK_OF_ONE - args->aim : 0;
        if (xl_leads_row())
            args->scales[row * XL_FP8_SCALE_FLOATS] =
                xl_float_of_bits((uint32_t)(exponent + 127) << 23);
    }
}

#endif
