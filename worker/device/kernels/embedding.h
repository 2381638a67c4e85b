// Looking rows up in a table by their ids. A negative id, as on a spare row, gives zeros.
#pragma once

#include "worker/device/kernels/helpers.h"

// Grid: 1 x length. Counts up from the pass's token_offset.
typedef struct {
    int32_t *ids;
} xl_positions_args;

// Grid: ids x width.
typedef struct {
    const int32_t *ids;
    const float *table;
    void *y;
    int64_t width;
} xl_embedding_args;

// Adds each row of `dy` to its id's row of a table, in a fixed order and without atomics: the ids
// are cut into runs with a table each, and within a run each owner adds the ids that are its own.
// Grid: (runs x owners) x width.
typedef struct {
    const int32_t *ids;
    const void *dy;
    float *tables; // [runs, entries, width]
    int64_t count, run_length, entries, width;
    int64_t padding_id; // gets no gradient; negative for none
    int owner_bits;
} xl_embedding_backward_args;

#ifdef XL_LANES

XL_KERNEL(positions) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span)
                args->ids[span.first + lane] =
                    (int32_t)(tile.pass->token_offset + span.first + lane);
}

XL_KERNEL(embedding) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t id = args->ids[row];
        XL_FOR_COLUMNS (span, tile)
            xl_store(tile.dtype, args->y, row * args->width, span,
                     id < 0 ? xl_splat(0) : xl_load(XL_F32, args->table, id * args->width, span));
    }
}

XL_KERNEL(embedding_backward) {
    const int64_t owner_mask = ((int64_t)1 << args->owner_bits) - 1;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t run = row >> args->owner_bits;
        const int64_t end = xl_min((run + 1) * args->run_length, args->count);
        for (int64_t i = run * args->run_length; i < end; i++) {
            const int64_t id = args->ids[i];
            if ((id & owner_mask) != (row & owner_mask) || id < 0 || id == args->padding_id)
                continue;
            const int64_t entry = (run * args->entries + id) * args->width;
            XL_FOR_COLUMNS (span, tile)
                xl_store(XL_F32, args->tables, entry, span,
                         xl_load(XL_F32, args->tables, entry, span) +
                             xl_load(tile.dtype, args->dy, i * args->width, span));
        }
    }
}

#endif
