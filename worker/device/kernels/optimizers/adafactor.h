// Adafactor's formulas. A vector keeps each element's variance as its state. Any other tensor keeps
// the mean squares along two of its axes, whose product stands for the variance.
#pragma once

#include "worker/device/kernels/update.h"

typedef xl_update_args xl_adafactor_measure_args, xl_adafactor_args;

typedef struct {
    float signed_rate; // relative to the size of the weights
    float decay_factor;
    float share; // of this step in the variances
    float epsilon, smallest_size, largest_update;
} xl_adafactor_scalars;

// Sums [outer, length, inner] along the middle axis, in `runs` runs. Grid: (outer x runs) x inner;
// or, if `inner` is 1, whole rows of outer x length in one run.
typedef struct {
    xl_gradient_source gradient; // what is summed is its square,
    const float *values;         // unless these are given
    float *sums;
    int64_t length, inner, runs, run_length;
    float scale;
    const xl_adafactor_scalars *scalars; // if given, `sums` is state that moves towards the result
} xl_axis_sums_args;

// The gradient over the root of its variance, for a tensor that is stored as
// [outer, height, width, inner]. Grid: (outer x height x width) x inner; or, if `inner` is 1,
// (outer x height) x width.
typedef struct {
    xl_gradient_source gradient;
    const float *by_height, *by_width; // [outer, height, inner] and [outer, width, inner]
    const float *means;                // [outer, inner]
    float *direction;
    int64_t height, width, inner;
    const xl_adafactor_scalars *scalars;
} xl_adafactor_direction_args;

#ifdef XL_LANES

XL_INLINE xl_pack xl_axis_term(const xl_axis_sums_args *args, int64_t offset, xl_span span) {
    if (args->values)
        return xl_load(XL_F32, args->values, offset, span);
    const xl_pack gradient = xl_mean_gradient(&args->gradient, offset, span);
    return gradient * gradient;
}

XL_INLINE void xl_store_axis_sum(const xl_axis_sums_args *args, int64_t offset, xl_span span,
                                 xl_pack sum) {
    sum = sum * args->scale;
    if (args->scalars)
        sum = xl_towards(xl_load(XL_F32, args->sums, offset, span), sum, args->scalars->share);
    xl_store(XL_F32, args->sums, offset, span, sum);
}

XL_KERNEL(axis_sums) {
    if (args->gradient.control->frozen)
        return;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        if (args->inner == 1) {
            xl_pack terms = xl_splat(0);
            XL_FOR_COLUMNS (span, tile)
                terms = terms + xl_axis_term(args, row * args->length, span);
            const float sum = xl_row_sum(terms);
            const xl_span one = {0, 1};
            if (xl_leads_row())
                xl_store_axis_sum(args, row, one, xl_splat(sum));
            continue;
        }
        const int64_t first = row % args->runs * args->run_length;
        const int64_t end = xl_min(first + args->run_length, args->length);
        const int64_t top = row / args->runs * args->length;
        XL_FOR_COLUMNS (span, tile) {
            xl_pack sum = xl_splat(0);
            for (int64_t i = first; i < end; i++)
                sum = sum + xl_axis_term(args, (top + i) * args->inner, span);
            xl_store_axis_sum(args, row * args->inner, span, sum);
        }
    }
}

XL_INLINE xl_pack xl_over_root(const xl_adafactor_scalars *scalars, xl_pack gradient,
                               xl_pack variance) {
    return gradient / xl_larger(xl_sqrt(variance), xl_splat(scalars->epsilon));
}

XL_KERNEL(adafactor_direction) {
    const bool flat = args->inner == 1;
    const int64_t columns = flat ? args->width : args->inner;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t line = flat ? row : row / args->width;
        const int64_t outer = line / args->height;
        const int64_t across = outer * args->width + (flat ? 0 : row - line * args->width);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack by_height = flat ? xl_splat(args->by_height[line])
                                           : xl_load(XL_F32, args->by_height, line * columns, span);
            const xl_pack mean = flat ? xl_splat(args->means[outer])
                                      : xl_load(XL_F32, args->means, outer * columns, span);
            const xl_pack variance = by_height / xl_larger(mean, xl_splat(args->scalars->epsilon)) *
                                     xl_load(XL_F32, args->by_width, across * args->inner, span);
            const xl_pack gradient = xl_mean_gradient(&args->gradient, row * columns, span);
            xl_store(XL_F32, args->direction, row * columns, span,
                     xl_over_root(args->scalars, gradient, variance));
        }
    }
}

// A pass is over vectors alone, or has the direction of its tensors worked out.
XL_INLINE xl_pack xl_adafactor_change(const xl_adafactor_scalars *scalars,
                                      const xl_update_pack *at) {
    return at->args->direction ? xl_load(XL_F32, at->args->direction, at->own_place, at->span)
                               : xl_over_root(scalars, at->gradient, at->state[0]);
}

XL_INLINE void xl_adafactor_measure_formula(const xl_adafactor_scalars *scalars,
                                            xl_update_pack *at) {
    at->state[0] = xl_towards(at->state[0], at->gradient * at->gradient, scalars->share);
    at->measured[0] = at->weight;
    at->measured[1] = xl_adafactor_change(scalars, at);
}
XL_BLOCK_KERNEL(adafactor_measure, xl_adafactor_scalars, XL_KEEPS_STATE | XL_KEEPS_MEASURES)

XL_INLINE void xl_adafactor_formula(const xl_adafactor_scalars *scalars, xl_update_pack *at) {
    const float root_count = sqrtf(at->args->tensor_sizes[at->tensor]);
    const float size = xl_tensor_norm(at, 0) / root_count;
    const float excess = xl_tensor_norm(at, 1) / (root_count * scalars->largest_update);
    const float rate = (size > scalars->smallest_size ? size : scalars->smallest_size) *
                       scalars->signed_rate / (excess > 1 ? excess : 1);
    at->weight = at->weight * scalars->decay_factor - xl_adafactor_change(scalars, at) * rate;
}
XL_BLOCK_KERNEL(adafactor, xl_adafactor_scalars, XL_KEEPS_WEIGHTS)

#endif
