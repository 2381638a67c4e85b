// Finds the class with a row's largest logit: the first, if several are equal.
#pragma once

#include "worker/device/kernels/helpers.h"

// Class numbers are compared as floats.
enum { XL_MAX_CLASSES = 1 << 24 };

#ifdef XL_LANES

XL_INLINE xl_pack xl_class_numbers(xl_span span) {
    return xl_lane_numbers() + (float)span.first;
}

// Lanes past the row's end get a logit that has no probability.
XL_INLINE xl_pack xl_load_logits(xl_dtype dtype, const void *base, int64_t offset, xl_span span) {
    const xl_pack logits = xl_load(dtype, base, offset, span);
    return span.count == XL_LANES ? logits
                                  : xl_select(xl_in_span(span), logits, xl_splat(-INFINITY));
}

// The best that each lane has seen.
typedef struct {
    xl_pack logits, classes;
} xl_class_choice;

XL_INLINE xl_class_choice xl_start_choice(void) {
    const xl_class_choice none = {xl_splat(-INFINITY), xl_splat(0)};
    return none;
}

XL_INLINE xl_class_choice xl_offer_classes(xl_class_choice best, xl_pack logits, xl_span span) {
    const xl_mask better = logits > best.logits;
    best.logits = xl_select(better, logits, best.logits);
    best.classes = xl_select(better, xl_class_numbers(span), best.classes);
    return best;
}

// A row reduction. `top` is xl_row_max(best.logits).
XL_INLINE float xl_chosen_class(xl_class_choice best, float top) {
    return -xl_row_max(
        xl_select(best.logits == xl_splat(top), best.classes * -1.0F, xl_splat(-INFINITY)));
}

#endif
