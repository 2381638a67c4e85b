// Losses that judge each element alone: their sum and its gradient, in one pass.
#pragma once

#include "worker/device/kernels/helpers.h"

// X(name) stands for XL_FORMULA_<name> and the function xl_<name>_formula.
#define XL_LOSS_FORMULAS(X) \
    X(identity)             \
    X(squared)              \
    X(absolute)             \
    X(huber)                \
    X(logistic)

#define XL_FORMULA_ID(name) XL_FORMULA_##name,
typedef enum { XL_LOSS_FORMULAS(XL_FORMULA_ID) } xl_loss_formula;

enum {
    XL_ELEMENT_LOSS,
    XL_ELEMENT_COUNT,
    XL_ELEMENT_CORRECT, // the logistic formula's predictions
    XL_ELEMENT_SCORES
};

// Grid: whole rows of `row_length`, which cut the batch without regard to its samples. `gradient`
// may overwrite `outputs`.
typedef struct {
    const void *outputs;
    const float *targets;                    // NULL for the identity
    const float *weights, *positive_weights; // [row_length]; may be NULL
    void *gradient;                          // may be NULL
    float *scores;                           // [rows, XL_ELEMENT_SCORES]
    int64_t elements, sample_elements, row_length;
    xl_loss_formula formula;
    float delta;
} xl_element_loss_args;

#ifdef XL_LANES

typedef struct {
    xl_pack output, target, positive_weight;
    float delta;
} xl_loss_operands;

typedef struct {
    xl_pack loss, slope;
} xl_loss_value;

// A prediction is a logit above 0, and a soft target counts as what it is nearer to.
XL_INLINE xl_pack xl_flag_above(xl_pack x, float threshold) {
    return xl_zero_unless(x > xl_splat(threshold), xl_splat(1));
}

XL_INLINE xl_loss_value xl_identity_formula(xl_loss_operands in) {
    const xl_loss_value value = {in.output, xl_splat(1)};
    return value;
}

XL_INLINE xl_loss_value xl_squared_formula(xl_loss_operands in) {
    const xl_pack error = in.output - in.target;
    const xl_loss_value value = {error * error, error * 2.0F};
    return value;
}

XL_INLINE xl_loss_value xl_absolute_formula(xl_loss_operands in) {
    const xl_pack error = in.output - in.target;
    const xl_loss_value value = {xl_magnitude(error),
                                 xl_flag_above(error, 0) - xl_flag_above(error * -1.0F, 0)};
    return value;
}

XL_INLINE xl_loss_value xl_huber_formula(xl_loss_operands in) {
    const xl_pack error = in.output - in.target;
    const xl_pack high = xl_splat(in.delta);
    const xl_pack low = xl_splat(-in.delta);
    const xl_pack slope = xl_select(error > high, high, xl_select(error < low, low, error));
    const xl_loss_value value = {slope * (error - slope * 0.5F), slope};
    return value;
}

// ln(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)): accurate for the tiniest x too.
XL_INLINE xl_pack xl_log_one_plus(xl_pack x) {
    const xl_pack ratio = x / (x + 2.0F);
    const xl_pack square = ratio * ratio;
    xl_pack series = xl_splat(2.0F / 15);
    for (int power = 13; power > 0; power -= 2)
        series = series * square + 2.0F / (float)power;
    return series * ratio;
}

XL_INLINE xl_loss_value xl_logistic_formula(xl_loss_operands in) {
    const xl_pack odds = xl_exp(xl_magnitude(in.output) * -1.0F); // of the less likely answer
    const xl_pack likelier = xl_splat(1) / (odds + 1.0F);
    const xl_mask says_yes = in.output > xl_splat(0);
    const xl_pack yes = in.target * in.positive_weight;
    const xl_pack no = xl_splat(1) - in.target;
    const xl_loss_value value = {(yes + no) * xl_log_one_plus(odds) +
                                     in.output * xl_select(says_yes, no, yes * -1.0F),
                                 likelier * xl_select(says_yes, no - yes * odds, no * odds - yes)};
    return value;
}

XL_INLINE xl_loss_value xl_apply_loss_formula(xl_loss_formula formula, xl_loss_operands in) {
#define XL_TRY_FORMULA(name)          \
    if (formula == XL_FORMULA_##name) \
        return xl_##name##_formula(in);
    XL_LOSS_FORMULAS(XL_TRY_FORMULA)
    return xl_identity_formula(in);
}

XL_INLINE xl_loss_operands xl_load_loss_operands(const xl_element_loss_args *args, xl_dtype dtype,
                                                 int64_t offset, xl_span span) {
    xl_loss_operands in = {xl_load(dtype, args->outputs, offset, span), xl_splat(0), xl_splat(1),
                           args->delta};
    if (args->targets)
        in.target = xl_load(XL_F32, args->targets, offset, span);
    if (args->positive_weights)
        in.positive_weight = xl_load(XL_F32, args->positive_weights, 0, span);
    return in;
}

XL_KERNEL(element_loss) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->row_length;
        tile.column_end = xl_min(args->row_length, args->elements - offset);
        const int64_t counted =
            xl_min(xl_max(tile.pass->rows * args->sample_elements - offset, 0), tile.column_end);
        xl_pack losses = xl_splat(0);
        xl_pack correct = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            const xl_loss_operands in = xl_load_loss_operands(args, tile.dtype, offset, span);
            const xl_loss_value value = xl_apply_loss_formula(args->formula, in);
            const xl_mask counts = xl_lane_numbers() < xl_splat((float)(counted - span.first));
            const xl_pack weight =
                args->weights ? xl_load(XL_F32, args->weights, 0, span) : xl_splat(1);
            losses = losses + xl_zero_unless(counts, value.loss * weight);
            if (args->formula == XL_FORMULA_logistic) {
                const xl_mask agree = xl_flag_above(in.output, 0) == xl_flag_above(in.target, 0.5F);
                correct = correct + xl_zero_unless(counts & agree, xl_splat(1));
            }
            if (args->gradient)
                xl_store(tile.dtype, args->gradient, offset, span,
                         xl_zero_unless(counts, value.slope * weight));
        }
        const float loss = xl_row_sum(losses);
        const float hits = xl_row_sum(correct);
        if (xl_leads_row()) {
            float *scores = args->scores + row * XL_ELEMENT_SCORES;
            scores[XL_ELEMENT_LOSS] = loss;
            scores[XL_ELEMENT_COUNT] = (float)counted;
            scores[XL_ELEMENT_CORRECT] = hits;
        }
    }
}

#endif
