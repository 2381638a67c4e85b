// Gathers a batch of ids from a dataset that holds them as floats.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: batch x ids of one sample. Spare rows get the id 0.
typedef struct {
    const float *source;
    const int64_t *samples;
    int32_t *batch;
    int64_t capacity, width;
} xl_gather_ids_args;

#ifdef XL_LANES

XL_KERNEL(gather_ids) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const bool spare = row >= tile.pass->rows;
        const int64_t sample = spare ? 0 : args->samples[tile.pass->index * args->capacity + row];
        XL_FOR_COLUMNS (span, tile) {
            xl_pack ids =
                spare ? xl_splat(0) : xl_load(XL_F32, args->source, sample * args->width, span);
            XL_FOR_LANES (lane, span)
                args->batch[row * args->width + span.first + lane] = (int32_t)ids[lane];
        }
    }
}

#endif
