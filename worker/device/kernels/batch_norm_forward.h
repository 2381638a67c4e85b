// Batch norm's forward pass and running statistics. Tensors are [batch x plane, channels].
#pragma once

#include "worker/device/kernels/channel_norm.h"

typedef struct {
    int64_t channels, plane;
    bool across_ranks; // statistics cover the step's whole batch, not this pass's rows
} xl_norm_group;

// Sums x - pivot and its square. The pivot, row 0, keeps a large mean from swamping the variance.
// Grid: the tensor, in slabs.
typedef struct {
    const void *x;
    float *partials; // [slabs, 2, channels]
    xl_norm_group group;
} xl_batch_norm_moments_args;

// Grid: slabs x channels, in one slab. Across ranks it runs twice, around the sum of `totals`:
// first with `partials` and no `table`, then the other way round.
typedef struct {
    const float *partials;
    const void *x;
    double *totals; // [2, channels]: sums of x and of its square; NULL for running statistics
    const float *running_mean, *running_variance;
    const float *weight, *bias; // may be NULL
    float *table;               // see channel_norm.h
    float *statistics; // may be NULL. [2, channels] mean and variance times rows, then the rows
    xl_norm_group group;
    double epsilon;
} xl_batch_norm_coefficients_args;

// Grid: the tensor. Spare rows come out as zero, so that they cannot grow from layer to layer.
typedef struct {
    const void *x;
    const float *table;
    const void *residual; // added before the ReLU; may be NULL
    void *y;
    xl_norm_group group;
    bool relu;
} xl_batch_norm_apply_args;

// Grid: one whole row of channels.
typedef struct {
    const float *statistics; // summed over ranks and passes
    float *running_mean, *running_variance;
    int64_t *batches_tracked;
    const xl_control *control;
    int64_t channels;
    float momentum; // negative for a cumulative average
} xl_batch_norm_commit_args;

#ifdef XL_LANES

// Values of each channel that the statistics cover.
XL_INLINE int64_t xl_group_count(xl_norm_group group, const xl_pass *pass) {
    return (group.across_ranks ? pass->batch_rows : pass->rows) * group.plane;
}

XL_KERNEL(batch_norm_moments) {
    const int64_t channels = args->group.channels;
    const int64_t end = xl_min(tile.row_end, tile.pass->rows * args->group.plane);
    XL_FOR_COLUMNS (span, tile) {
        const xl_pack pivot = xl_load(tile.dtype, args->x, 0, span);
        xl_pack sum = xl_splat(0);
        xl_pack squares = xl_splat(0);
        XL_FOR_ROWS (row, tile.row_begin, end) {
            const xl_pack x = xl_load(tile.dtype, args->x, row * channels, span) - pivot;
            sum = sum + x;
            squares = squares + x * x;
        }
        xl_store_column_sum(args->partials, 2 * tile.slab * channels, span, sum);
        xl_store_column_sum(args->partials, (2 * tile.slab + 1) * channels, span, squares);
    }
}

// Adds up [slabs, 2, channels]. Every member must call it.
XL_INLINE void xl_sum_partial_pairs(const float *partials, int64_t channels, xl_tile tile,
                                    xl_span span, xl_pack *first, xl_pack *second) {
    *first = *second = xl_splat(0);
    XL_FOR_ROWS (slab, tile.row_begin, tile.row_end) {
        *first = *first + xl_load(XL_F32, partials, 2 * slab * channels, span);
        *second = *second + xl_load(XL_F32, partials, (2 * slab + 1) * channels, span);
    }
    *first = xl_column_sum(*first);
    *second = xl_column_sum(*second);
}

XL_INLINE void xl_write_coefficients(const xl_batch_norm_coefficients_args *args,
                                     const xl_pass *pass, int64_t channel) {
    const int64_t channels = args->group.channels;
    const double count = (double)xl_max(xl_group_count(args->group, pass), 1);
    const double mean = args->totals ? args->totals[channel] / count : args->running_mean[channel];
    const double spread = args->totals ? args->totals[channels + channel] / count - mean * mean
                                       : args->running_variance[channel];
    const double variance = spread < 0 ? 0 : spread;
    const float inverse_std = (float)(1 / sqrt(variance + args->epsilon));
    float *table = args->table + channel;
    table[XL_NORM_MEAN * channels] = (float)mean;
    table[XL_NORM_SCALE * channels] = inverse_std * (args->weight ? args->weight[channel] : 1);
    table[XL_NORM_BIAS * channels] = args->bias ? args->bias[channel] : 0;
    table[XL_NORM_INVERSE_STD * channels] = inverse_std;
    if (!args->statistics)
        return;
    const double rows = count > 1 ? (double)pass->rows : 0; // one value has no variance to track
    args->statistics[channel] = (float)(rows * mean);
    args->statistics[channels + channel] = (float)(rows * variance * count / fmax(count - 1, 1.0));
    if (channel == 0)
        args->statistics[2 * channels] = (float)rows;
}

XL_KERNEL(batch_norm_coefficients) {
    const int64_t channels = args->group.channels;
    const double count = (double)(tile.pass->rows * args->group.plane);
    XL_FOR_COLUMNS (span, tile) {
        xl_pack sum = xl_splat(0);
        xl_pack squares = xl_splat(0);
        if (args->partials)
            xl_sum_partial_pairs(args->partials, channels, tile, span, &sum, &squares);
        if (!xl_leads_column())
            continue;
        XL_FOR_LANES (lane, span) {
            const int64_t channel = span.first + lane;
            if (args->partials) {
                const double pivot = xl_load_one(tile.dtype, args->x, channel);
                args->totals[channel] = sum[lane] + count * pivot;
                args->totals[channels + channel] =
                    squares[lane] + pivot * (2.0 * sum[lane] + count * pivot);
            }
            if (args->table)
                xl_write_coefficients(args, tile.pass, channel);
        }
    }
}

XL_KERNEL(batch_norm_apply) {
    const int64_t channels = args->group.channels;
    const int64_t used_rows = tile.pass->rows * args->group.plane;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end)
        XL_FOR_COLUMNS (span, tile) {
            xl_pack y = xl_normalize(xl_load_norm(args->table, channels, span),
                                     xl_load(tile.dtype, args->x, row * channels, span));
            if (args->residual)
                y = y + xl_load(tile.dtype, args->residual, row * channels, span);
            y = args->relu ? xl_relu(y) : y;
            xl_store(tile.dtype, args->y, row * channels, span, row < used_rows ? y : xl_splat(0));
        }
}

XL_KERNEL(batch_norm_commit) {
    const float rows = args->statistics[2 * args->channels];
    if (args->control->frozen || rows == 0)
        return;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        // Only the leader reads the counter, since it also writes it.
        const float tracked =
            xl_row_max(xl_splat(xl_leads_row() ? (float)++*args->batches_tracked : 0));
        const float momentum = args->momentum < 0 ? 1 / tracked : args->momentum;
        XL_FOR_COLUMNS (span, tile)
            for (int64_t moment = 0; moment < 2; moment++) {
                float *running = moment ? args->running_variance : args->running_mean;
                const xl_pack seen =
                    xl_load(XL_F32, args->statistics, moment * args->channels, span) / rows;
                xl_store(XL_F32, running, 0, span,
                         xl_load(XL_F32, running, 0, span) * (1 - momentum) + seen * momentum);
            }
    }
}

#endif
