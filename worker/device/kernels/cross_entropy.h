// Softmax, cross-entropy, accuracy and the gradient of the summed loss, in one kernel.
#pragma once

#include "worker/device/kernels/helpers.h"

enum { XL_SCORE_LOSS, XL_SCORE_WEIGHT, XL_SCORE_CORRECT, XL_SCORE_COUNTED, XL_SCORES };

// Class numbers are compared as floats.
enum { XL_MAX_CLASSES = 1 << 24 };

// Grid: whole rows of classes. `gradient` may overwrite `logits`.
typedef struct {
    const void *logits;
    const int32_t *labels;
    const float *class_weights; // may be NULL
    void *gradient;             // NULL in evaluation
    float *scores;              // [rows, XL_SCORES]
    int64_t classes, ignore_index;
    float smoothing;
} xl_cross_entropy_args;

#ifdef XL_LANES

XL_INLINE xl_pack xl_class_numbers(xl_span span) {
    return xl_lane_numbers() + (float)span.first;
}

// The weighted, smoothed distribution that a row should predict.
XL_INLINE xl_pack xl_target_mass(const xl_cross_entropy_args *args, int32_t label, xl_span span) {
    const xl_mask is_label = xl_class_numbers(span) == xl_splat((float)label);
    const xl_pack mass = xl_zero_unless(is_label, xl_splat(1 - args->smoothing)) +
                         args->smoothing / (float)args->classes;
    return args->class_weights ? mass * xl_load(XL_F32, args->class_weights, 0, span)
                               : xl_zero_unless(xl_in_span(span), mass);
}

XL_KERNEL(cross_entropy) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->classes;
        const int32_t label = args->labels[row];
        const bool counted = label >= 0 && label != args->ignore_index;

        xl_pack tops = xl_splat(-INFINITY);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack logit = xl_load(tile.dtype, args->logits, offset, span);
            tops = xl_select(xl_in_span(span) & (logit > tops), logit, tops);
        }
        const float top = xl_row_max(tops);

        xl_pack numerators = xl_splat(0);
        xl_pack masses = xl_splat(0);
        xl_pack products = xl_splat(0);
        xl_pack choices = xl_splat(-INFINITY); // negated, so that the first of equal logits wins
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack logit = xl_load(tile.dtype, args->logits, offset, span) - top;
            const xl_pack mass = xl_target_mass(args, label, span);
            const xl_pack choice = xl_splat(0) - xl_class_numbers(span);
            const xl_mask inside = xl_in_span(span);
            numerators = numerators + xl_zero_unless(inside, xl_exp(logit));
            masses = masses + mass;
            products = products + mass * logit;
            choices =
                xl_select(inside & (logit == xl_splat(0)) & (choice > choices), choice, choices);
        }
        const float denominator = xl_row_sum(numerators);
        const float total_mass = xl_row_sum(masses);
        const float loss = total_mass * logf(denominator) - xl_row_sum(products);
        const bool correct = -xl_row_max(choices) == (float)label;
        if (xl_leads_row()) {
            float *scores = args->scores + row * XL_SCORES;
            scores[XL_SCORE_LOSS] = counted ? loss : 0;
            scores[XL_SCORE_WEIGHT] =
                counted && args->class_weights ? args->class_weights[label] : (float)counted;
            scores[XL_SCORE_CORRECT] = (float)(counted && correct);
            scores[XL_SCORE_COUNTED] = (float)counted;
        }
        if (!args->gradient)
            continue;
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack logit = xl_load(tile.dtype, args->logits, offset, span) - top;
            const xl_pack gradient =
                xl_exp(logit) * (total_mass / denominator) - xl_target_mass(args, label, span);
            xl_store(tile.dtype, args->gradient, offset, span, counted ? gradient : xl_splat(0));
        }
    }
}

#endif
