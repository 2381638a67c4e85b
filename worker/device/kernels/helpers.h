// Small pieces that several kernel bodies use.
#pragma once

#include "worker/device/kernels/kernel.h"

#ifdef XL_LANES

XL_INLINE float xl_load_one(xl_dtype dtype, const void *base, int64_t index) {
    return dtype == XL_BF16 ? xl_from_bf16(((const uint16_t *)base)[index])
                            : ((const float *)base)[index];
}

XL_INLINE void xl_store_one(xl_dtype dtype, void *base, int64_t index, float value) {
    if (dtype == XL_BF16)
        ((uint16_t *)base)[index] = xl_to_bf16(value);
    else
        ((float *)base)[index] = value;
}

XL_INLINE xl_mask xl_in_span(xl_span span) {
    return xl_lane_numbers() < xl_splat((float)span.count);
}

XL_INLINE xl_pack xl_zero_unless(xl_mask keep, xl_pack value) {
    return xl_select(keep, value, xl_splat(0));
}

XL_INLINE xl_pack xl_magnitude(xl_pack x) {
    return xl_select(x < xl_splat(0), x * -1.0F, x);
}

XL_INLINE xl_pack xl_larger(xl_pack a, xl_pack b) {
    return xl_select(a > b, a, b);
}

// A NaN passes through, so that it is noticed.
XL_INLINE xl_pack xl_relu(xl_pack x) {
    return xl_select(x < xl_splat(0), xl_splat(0), x);
}

// `activation` may be the ReLU's input or its output.
XL_INLINE xl_pack xl_relu_gradient(xl_pack activation, xl_pack gradient) {
    return xl_zero_unless(activation > xl_splat(0), gradient);
}

// Finishes a column reduction. Every member must call it.
XL_INLINE void xl_store_column_sum(float *base, int64_t offset, xl_span span, xl_pack partial) {
    const xl_pack sum = xl_column_sum(partial);
    if (xl_leads_column())
        xl_store(XL_F32, base, offset, span, sum);
}

#endif
