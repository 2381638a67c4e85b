// Dropout, and its gradient too: the mask is drawn again rather than stored.
#pragma once

#include "core/random.h"
#include "worker/device/kernels/helpers.h"

// Grid: batch x elements of one sample. `y` may overwrite `x`.
typedef struct {
    const void *x;
    void *y;
    int64_t width;
    xl_element_order order;
    uint32_t stream;
    float probability, scale;
} xl_dropout_args;

#ifdef XL_LANES

XL_KERNEL(dropout) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_draw draw = {tile.pass->seed, args->stream, (uint32_t)tile.pass->step,
                              (uint32_t)(tile.pass->first_position + row)};
        XL_FOR_COLUMNS (span, tile) {
            // A fixed count and a plain array let the compiler draw all lanes at once.
            float draws[XL_LANES];
            for (int lane = 0; lane < XL_LANES; lane++)
                draws[lane] = xl_unit_interval(xl_random_word(
                    draw, (uint32_t)xl_logical_index(args->order, span.first + lane)));
            xl_pack chance;
            memcpy(&chance, draws, sizeof chance);
            const xl_pack x = xl_load(tile.dtype, args->x, row * args->width, span);
            xl_store(tile.dtype, args->y, row * args->width, span,
                     xl_zero_unless(chance >= xl_splat(args->probability), x * args->scale));
        }
    }
}

#endif
