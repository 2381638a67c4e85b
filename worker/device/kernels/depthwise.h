// The weight's gradient of a two-dimensional convolution that has one group for each channel.
#pragma once

#include "worker/device/kernels/helpers.h"
#include "worker/device/routines.h"

// Grid: (batch x lines of the output) x channels, in slabs.
typedef struct {
    const void *input, *output; // channels-last; the latter is the output's gradient
    float *partials;            // [slabs, channels, kernel height, kernel width]
    xl_convolution_shape shape;
} xl_depthwise_gradient_args;

#ifdef XL_LANES

enum { XL_TAPS_AT_ONCE = 8 }; // their sums stay in registers

// Adds one output line's part of the taps in kernel line `line`, from `first` on.
XL_INLINE void xl_sum_taps(const xl_depthwise_gradient_args *args, xl_dtype dtype, int64_t row,
                           int64_t line, int64_t first, xl_span span, xl_pack *sums) {
    const xl_convolution_shape *shape = &args->shape;
    const int64_t channels = shape->in_channels;
    const int64_t sample = row / shape->output[0];
    const int64_t down = (row - sample * shape->output[0]) * shape->stride[0] +
                         line * shape->dilation[0] - shape->pad_before[0];
    if (down < 0 || down >= shape->input[0])
        return;
    const int64_t input_line = (sample * shape->input[0] + down) * shape->input[1];
    const int64_t taps = shape->kernel[1] - first;
    for (int64_t place = 0; place < shape->output[1]; place++) {
        const xl_pack dy =
            xl_load(dtype, args->output, (row * shape->output[1] + place) * channels, span);
        const int64_t left =
            place * shape->stride[1] + first * shape->dilation[1] - shape->pad_before[1];
        for (int tap = 0; tap < XL_TAPS_AT_ONCE; tap++) {
            const int64_t across = left + tap * shape->dilation[1];
            if (tap < taps && (uint64_t)across < (uint64_t)shape->input[1])
                sums[tap] = sums[tap] + dy * xl_load(dtype, args->input,
                                                     (input_line + across) * channels, span);
        }
    }
}

XL_INLINE void xl_gather_taps(const xl_depthwise_gradient_args *args, xl_tile tile, int64_t line,
                              int64_t first, xl_span span) {
    const int64_t *kernel = args->shape.kernel;
    xl_pack sums[XL_TAPS_AT_ONCE];
    for (int tap = 0; tap < XL_TAPS_AT_ONCE; tap++)
        sums[tap] = xl_splat(0);
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        xl_sum_taps(args, tile.dtype, row, line, first, span, sums);
    const int64_t channel = tile.slab * args->shape.in_channels + span.first;
    for (int tap = 0; tap < XL_TAPS_AT_ONCE; tap++) {
        xl_pack sum = xl_column_sum(sums[tap]);
        if (first + tap < kernel[1] && xl_leads_column())
            XL_FOR_LANES (lane, span)
                args->partials[((channel + lane) * kernel[0] + line) * kernel[1] + first + tap] =
                    sum[lane];
    }
}

XL_KERNEL(depthwise_gradient) {
    XL_FOR_COLUMNS (span, tile)
        for (int64_t line = 0; line < args->shape.kernel[0]; line++)
            for (int64_t first = 0; first < args->shape.kernel[1]; first += XL_TAPS_AT_ONCE)
                xl_gather_taps(args, tile, line, first, span);
}

#endif
