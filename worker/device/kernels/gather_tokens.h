// Builds a batch of token windows from a dataset in device memory, by the ticket's sample indices.
#pragma once

#include "worker/device/kernels/gather.h"

// Consecutive windows. They end where the next run's begin.
typedef struct {
    int64_t first_window, first_token;
} xl_token_run;

// Grid: batch x length.
typedef struct {
    const void *tokens;
    xl_dtype token_dtype;
    const xl_token_run *runs;
    int run_count;
    const int64_t *samples;
    int32_t *batch;
    int64_t capacity, length;
    bool next; // gathers each token's successor, as a label
} xl_gather_tokens_args;

// `dtype` is XL_U8, XL_U16 or XL_U32.
XL_INLINE uint32_t xl_token_at(xl_dtype dtype, const void *tokens, int64_t index) {
    if (dtype == XL_U8)
        return ((const uint8_t *)tokens)[index];
    return dtype == XL_U16 ? ((const uint16_t *)tokens)[index] : ((const uint32_t *)tokens)[index];
}

// The last run that starts at or before the window, which passes over empty ones.
XL_INLINE int xl_run_of_window(const xl_token_run *runs, int count, int64_t window) {
    int low = 0;
    for (int high = count; high - low > 1;) {
        const int middle = (low + high) / 2;
        if (runs[middle].first_window <= window)
            low = middle;
        else
            high = middle;
    }
    return low;
}

XL_INLINE int64_t xl_window_start(const xl_token_run *runs, int count, int64_t length,
                                  int64_t window) {
    const xl_token_run run = runs[xl_run_of_window(runs, count, window)];
    return run.first_token + (window - run.first_window) * length;
}

#ifdef XL_LANES

XL_KERNEL(gather_tokens) {
    const int64_t *samples = args->samples + tile.pass->index * args->capacity;
    const int32_t filler = args->next ? (int32_t)XL_NO_LABEL : 0;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const bool spare = row >= tile.pass->rows;
        const int64_t from =
            xl_window_start(args->runs, args->run_count, args->length, spare ? 0 : samples[row]) +
            args->next;
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span) {
                const int64_t column = span.first + lane;
                const uint32_t token = xl_token_at(args->token_dtype, args->tokens, from + column);
                args->batch[row * args->length + column] = spare ? filler : (int32_t)token;
            }
    }
}

#endif
