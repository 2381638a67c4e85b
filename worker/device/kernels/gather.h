// Builds a batch from a dataset in device memory, by the ticket's sample indices.
#pragma once

#include "worker/device/kernels/helpers.h"

enum { XL_NO_LABEL = INT32_MIN }; // on spare rows

// Grid: (batch x channels) x plane.
typedef struct {
    const void *source;    // [dataset, channels, plane]
    xl_dtype source_dtype; // XL_U8 or XL_F32
    const float *affine;   // [channels, 2]: subtracted from the stored value, then multiplied
    const int64_t *samples;
    void *batch;
    int64_t capacity, plane;
    xl_divisor channels;
    bool channels_last;
} xl_gather_inputs_args;

// Grid: batch x labels of one sample.
typedef struct {
    const int32_t *source;
    const int64_t *samples;
    int32_t *batch;
    int64_t capacity, width;
} xl_gather_labels_args;

#ifdef XL_LANES

XL_KERNEL(gather_inputs) {
    const int64_t channels = args->channels.value;
    const int64_t *samples = args->samples + tile.pass->index * args->capacity;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t sample = xl_divide(row, args->channels);
        const int64_t channel = row - sample * channels;
        const bool spare = sample >= tile.pass->rows;
        const int64_t from = spare ? 0 : (samples[sample] * channels + channel) * args->plane;
        const float centre = args->affine[2 * channel];
        const float scale = args->affine[2 * channel + 1];
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack stored = args->source_dtype == XL_U8
                                       ? xl_load(XL_U8, args->source, from, span)
                                       : xl_load(XL_F32, args->source, from, span);
            xl_pack value = spare ? xl_splat(0) : (stored - centre) * scale;
            const int64_t pixel = sample * args->plane + span.first;
            if (!args->channels_last)
                xl_store(tile.dtype, args->batch, row * args->plane, span, value);
            else
                XL_FOR_LANES (lane, span)
                    xl_store_one(tile.dtype, args->batch, (pixel + lane) * channels + channel,
                                 value[lane]);
        }
    }
}

XL_KERNEL(gather_labels) {
    const int64_t *samples = args->samples + tile.pass->index * args->capacity;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span) {
                const int64_t column = span.first + lane;
                args->batch[row * args->width + column] =
                    row < tile.pass->rows ? args->source[samples[row] * args->width + column]
                                          : (int32_t)XL_NO_LABEL;
            }
}

#endif
