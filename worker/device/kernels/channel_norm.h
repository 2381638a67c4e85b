// The per-channel table through which batch norm's kernels and a fused max pool normalise.
#pragma once

#include "worker/device/kernels/helpers.h"

// The rows of the table, each with one float for each channel. SCALE is weight x INVERSE_STD.
enum { XL_NORM_MEAN, XL_NORM_SCALE, XL_NORM_BIAS, XL_NORM_INVERSE_STD, XL_NORM_ROWS };

#ifdef XL_LANES

typedef struct {
    xl_pack mean, scale, bias;
} xl_channel_norm;

XL_INLINE xl_channel_norm xl_load_norm(const float *table, int64_t channels, xl_span span) {
    const xl_channel_norm norm = {xl_load(XL_F32, table, XL_NORM_MEAN * channels, span),
                                  xl_load(XL_F32, table, XL_NORM_SCALE * channels, span),
                                  xl_load(XL_F32, table, XL_NORM_BIAS * channels, span)};
    return norm;
}

XL_INLINE xl_pack xl_normalize(xl_channel_norm norm, xl_pack x) {
    return (x - norm.mean) * norm.scale + norm.bias;
}

#endif
