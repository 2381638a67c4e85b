// Softmax, cross-entropy, accuracy and the gradient of the summed loss, in one kernel.
#pragma once

#include "worker/device/kernels/class_choice.h"

enum {
    XL_SCORE_LOSS,
    XL_SCORE_WEIGHT,
    XL_SCORE_SURPRISE, // minus the logarithm of the label's probability
    XL_SCORE_CORRECT,
    XL_SCORE_COUNTED,
    XL_SCORES
};

// Grid: whole rows of classes. `gradient` may overwrite `logits`.
typedef struct {
    const void *logits;         // [rows, stride]
    const int32_t *labels;      // a row with a negative one does not count
    const float *probabilities; // [rows, classes], as targets instead of the labels; may be NULL
    const float *class_weights; // may be NULL
    void *gradient;             // [rows, stride]; NULL in evaluation
    float *scores;              // [rows, XL_SCORES]
    int64_t classes, stride, ignore_index;
    float smoothing;
} xl_cross_entropy_args;

#ifdef XL_LANES

// A row's target has a part on its label alone, and a part that is spread over all classes.
XL_INLINE bool xl_spreads_target(const xl_cross_entropy_args *args) {
    return args->smoothing > 0 || args->probabilities;
}

XL_INLINE xl_pack xl_spread_target(const xl_cross_entropy_args *args, int64_t row, xl_span span) {
    xl_pack mass = xl_splat(args->smoothing / (float)args->classes);
    if (args->probabilities)
        mass = mass + xl_load(XL_F32, args->probabilities, row * args->classes, span) *
                          (1 - args->smoothing);
    return args->class_weights ? mass * xl_load(XL_F32, args->class_weights, 0, span)
                               : xl_zero_unless(xl_in_span(span), mass);
}

// A class's probability is exp(logit - shift) / denominator.
typedef struct {
    float choice, shift, denominator;
} xl_softmax_row;

// Shifting by the label's logit, which keeps the denominator from vanishing, finds that in the same
// pass as the largest logit. Only a row where it may have overflowed needs another pass.
XL_INLINE xl_softmax_row xl_scan_logits(const xl_cross_entropy_args *args, xl_tile tile,
                                        int64_t row, float label_logit) {
    const int64_t offset = row * args->stride;
    xl_class_choice best = xl_start_choice();
    xl_pack sum = xl_splat(0);
    XL_FOR_COLUMNS (span, tile) {
        const xl_pack logits = xl_load_logits(tile.dtype, args->logits, offset, span);
        best = xl_offer_classes(best, logits, span);
        sum = sum + xl_exp(logits - label_logit);
    }
    const float top = xl_row_max(best.logits);
    const bool far_behind = top - label_logit > 30;
    if (far_behind) {
        sum = xl_splat(0);
        XL_FOR_COLUMNS (span, tile)
            sum = sum + xl_exp(xl_load_logits(tile.dtype, args->logits, offset, span) - top);
    }
    const float choice = xl_chosen_class(best, top);
    const xl_softmax_row softmax = {choice, far_behind ? top : label_logit, xl_row_sum(sum)};
    return softmax;
}

typedef struct {
    float mass, product; // sums over the classes: of the spread target, and of that times the logit
} xl_spread_sums;

XL_INLINE xl_spread_sums xl_sum_spread_target(const xl_cross_entropy_args *args, xl_tile tile,
                                              int64_t row, float shift) {
    xl_spread_sums sums = {0, 0};
    if (!xl_spreads_target(args))
        return sums;
    xl_pack masses = xl_splat(0);
    xl_pack products = xl_splat(0);
    XL_FOR_COLUMNS (span, tile) {
        const xl_pack mass = xl_spread_target(args, row, span);
        const xl_pack logits = xl_load(tile.dtype, args->logits, row * args->stride, span);
        masses = masses + mass;
        products = products + mass * (logits - shift);
    }
    sums.mass = xl_row_sum(masses);
    sums.product = xl_row_sum(products);
    return sums;
}

XL_INLINE void xl_store_logit_gradient(const xl_cross_entropy_args *args, xl_tile tile, int64_t row,
                                       float shift, float scale, int32_t label, float label_mass) {
    const int64_t offset = row * args->stride;
    XL_FOR_COLUMNS (span, tile) {
        const xl_mask is_label = xl_class_numbers(span) == xl_splat((float)label);
        xl_pack gradient = xl_exp(xl_load(tile.dtype, args->logits, offset, span) - shift) * scale -
                           xl_zero_unless(is_label, xl_splat(label_mass));
        if (xl_spreads_target(args))
            gradient = gradient - xl_spread_target(args, row, span);
        xl_store(tile.dtype, args->gradient, offset, span, gradient);
    }
}

XL_INLINE void xl_judge_logits(const xl_cross_entropy_args *args, xl_tile tile, int64_t row,
                               int32_t label) {
    const float label_logit = xl_load_one(tile.dtype, args->logits, row * args->stride + label);
    const xl_softmax_row softmax = xl_scan_logits(args, tile, row, label_logit);
    const xl_spread_sums spread = xl_sum_spread_target(args, tile, row, softmax.shift);

    const float weight =
        args->class_weights && !args->probabilities ? args->class_weights[label] : 1;
    const float label_mass = args->probabilities ? 0 : weight * (1 - args->smoothing);
    const float logarithm = logf(softmax.denominator);
    const float surprise = logarithm - (label_logit - softmax.shift);
    if (xl_leads_row()) {
        float *scores = args->scores + row * XL_SCORES;
        scores[XL_SCORE_LOSS] = label_mass * surprise + (spread.mass * logarithm - spread.product);
        scores[XL_SCORE_WEIGHT] = weight;
        scores[XL_SCORE_SURPRISE] = surprise;
        scores[XL_SCORE_CORRECT] = (float)(softmax.choice == (float)label);
        scores[XL_SCORE_COUNTED] = 1;
    }
    const float scale = (label_mass + spread.mass) / softmax.denominator;
    if (args->gradient)
        xl_store_logit_gradient(args, tile, row, softmax.shift, scale, label, label_mass);
}

XL_KERNEL(cross_entropy) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int32_t label = args->labels[row];
        const bool counted = label >= 0 && label != args->ignore_index;
        if (counted)
            xl_judge_logits(args, tile, row, label);
        else if (xl_leads_row())
            for (int i = 0; i < XL_SCORES; i++)
                args->scores[row * XL_SCORES + i] = 0;
        xl_tile zeros = tile;
        zeros.column_begin = counted ? args->classes : 0;
        zeros.column_end = args->gradient ? args->stride : 0;
        XL_FOR_COLUMNS (span, zeros)
            xl_store(tile.dtype, args->gradient, row * args->stride, span, xl_splat(0));
    }
}

#endif
