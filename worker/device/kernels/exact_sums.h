// The sums of `reproducible: any_ranks`, whose bits do not depend on which rank ran which pass.
// Gradients are added as 64-bit integers. Every other sum keeps a slot for each pass.
#pragma once

#include "worker/device/kernels/helpers.h"

// A trained variable's place in the gradient.
typedef struct {
    int64_t offset, index;
} xl_gradient_place;

// Grid: 1 x the elements from `first` on. The first pass overwrites the total.
typedef struct {
    const float *gradient;
    int64_t *total;
    int64_t *faults;                 // by variable; set where an addend is out of range
    const xl_gradient_place *places; // by rising offset
    int64_t first, place_count;
    int64_t sample_targets, capacity;
} xl_add_fixed_point_args;

// Grid: 1 x elements.
typedef struct {
    const int64_t *total;
    float *gradient;
    int64_t sample_targets;
} xl_from_fixed_point_args;

// Grid: one whole row of variables.
typedef struct {
    const int64_t *faults;
    xl_control *control;
} xl_judge_fixed_point_args;

// Grid: 1 x `width`.
typedef struct {
    const float *sums;
    double *slots; // [this rank's passes, width]
    int64_t width;
} xl_fill_slot_args;

// Grid: 1 x `width`.
typedef struct {
    const double *slots; // [slot_count, width]
    float *sums;
    int64_t slot_count, width;
} xl_add_slots_args;

#ifdef XL_LANES

// What 1 in the gradient of the summed loss becomes: the mean gradient has a unit of 2^-40. The
// nominal count of targets stands in for the true one, which is known only after the last pass.
XL_INLINE float xl_fixed_point_scale(const xl_pass *pass, int64_t sample_targets) {
    return 0x1p40F / (float)xl_max(pass->batch_rows * sample_targets, 1);
}

XL_INLINE xl_mask xl_is_within(xl_pack value, float limit) {
    return (value < xl_splat(limit)) & (value > xl_splat(-limit));
}

XL_INLINE bool xl_any_lane(xl_pack flags) {
    bool any = false;
    for (int lane = 0; lane < XL_LANES; lane++)
        any |= flags[lane] != 0;
    return any;
}

// Variables are aligned, so a span never holds parts of two.
XL_INLINE void xl_blame_variable(const xl_add_fixed_point_args *args, xl_span span) {
    int64_t low = 0;
    for (int64_t high = args->place_count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        if (args->places[middle].offset <= args->first + span.first)
            low = middle;
        else
            high = middle;
    }
    args->faults[args->places[low].index] = 1;
}

XL_KERNEL(add_fixed_point) {
    const xl_pass *pass = tile.pass;
    const float scale = xl_fixed_point_scale(pass, args->sample_targets);
    // With each addend below this, no order of adding them can overflow.
    const float limit = 0x1p63F / (float)xl_max(xl_divide_up(pass->batch_rows, args->capacity), 1);
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        xl_pack faults = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack addend = pass->rows > 0
                                       ? xl_load(XL_F32, args->gradient, args->first, span) * scale
                                       : xl_splat(0);
            const xl_mask fits = xl_is_within(addend, limit);
            faults = xl_select(fits, faults, xl_splat(1));
            xl_add_wholes(args->total + args->first, span, xl_zero_unless(fits, addend),
                          pass->index == 0);
        }
        if (!xl_any_lane(faults))
            continue;
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack addend = xl_load(XL_F32, args->gradient, args->first, span) * scale;
            if (xl_any_lane(xl_select(xl_is_within(addend, limit), xl_splat(0), xl_splat(1))))
                xl_blame_variable(args, span);
        }
    }
}

XL_KERNEL(from_fixed_point) {
    const float unit = 1 / xl_fixed_point_scale(tile.pass, args->sample_targets);
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            xl_store(XL_F32, args->gradient, 0, span, xl_load_wholes(args->total, span) * unit);
}

// Names the faulty variable that is nearest to the loss.
XL_KERNEL(judge_fixed_point) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        xl_pack latest = xl_splat(0);
        XL_FOR_COLUMNS (span, tile)
            latest = xl_select(xl_load_wholes(args->faults, span) != xl_splat(0),
                               xl_lane_numbers() + (float)(span.first + 1), latest);
        const float number = xl_row_max(latest);
        if (number > 0 && xl_leads_row() && !args->control->frozen) {
            args->control->frozen = 1;
            args->control->faulty_variable = (int32_t)number;
        }
    }
}

XL_KERNEL(fill_slot) {
    double *slot = args->slots + tile.pass->index * args->width;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span)
                slot[span.first + lane] = args->sums[span.first + lane];
}

// Ranks take their micro-batches in order, and a pass without one adds zeros, which change nothing.
XL_KERNEL(add_slots) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            double totals[XL_LANES] = {0};
            for (int64_t slot = 0; slot < args->slot_count; slot++)
                XL_FOR_LANES (lane, span)
                    totals[lane] += args->slots[slot * args->width + span.first + lane];
            XL_FOR_LANES (lane, span)
                args->sums[span.first + lane] = (float)totals[lane];
        }
}

#endif
