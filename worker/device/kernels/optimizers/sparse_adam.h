// SparseAdam: Adam's formula on the rows of one table that the step looked up.
#pragma once

#include "worker/device/kernels/optimizers/adam.h"

// Grid: batch x ids of one sample. Members that meet the same id write the same value.
typedef struct {
    const int32_t *ids;
    float *marks;
    int64_t width, padding_id;
} xl_mark_rows_args;

// Grid: entries x width.
typedef struct {
    xl_update_args update; // of this table alone
    const float *marks;    // over all ranks and passes
    int64_t width;
} xl_sparse_adam_args;

#ifdef XL_LANES

XL_KERNEL(mark_rows) {
    XL_FOR_ROWS (row, tile.row_begin, xl_min(tile.row_end, tile.pass->rows))
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span) {
                const int64_t id = args->ids[row * args->width + span.first + lane];
                if (id >= 0 && id != args->padding_id)
                    args->marks[id] = 1;
            }
}

XL_KERNEL(sparse_adam) {
    const xl_update_args *update = &args->update;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        if (args->marks[row] == 0 || update->gradient.control->frozen)
            continue;
        XL_FOR_COLUMNS (span, tile) {
            xl_update_pack at = xl_load_update(update, row * args->width, row * args->width, span);
            xl_adam_formula((const xl_adam_scalars *)update->scalars, &at);
            xl_store_update(&at, tile.dtype, XL_KEEPS_WEIGHTS | XL_KEEPS_STATE);
        }
    }
}

#endif
