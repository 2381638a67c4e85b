// Batch norm's backward pass, through a fused ReLU and max pool where there is one.
#pragma once

#include "worker/device/kernels/batch_norm_forward.h"
#include "worker/device/kernels/max_pool.h"

// Sums g and g (x - mean), where g is dy behind the ReLU. After a max pool only the winners have a
// gradient, so `x` is what the pool picked and the sums read a fraction of the input.
// Grid: the output, in slabs.
typedef struct {
    const void *x, *dy;
    const float *table;
    float *partials; // [slabs, 2, channels]
    int64_t channels, output_plane;
    bool relu;
} xl_batch_norm_gradient_sums_args;

// Grid: slabs x channels, in one slab.
typedef struct {
    const float *partials, *table;
    float *totals;                          // [2, channels]
    float *weight_gradient, *bias_gradient; // may be NULL
    int64_t channels;
} xl_batch_norm_gradient_totals_args;

// Grid: the input, or the output of a pool whose windows tile it. `dx` may overwrite `x`.
typedef struct {
    const void *x, *dy;
    const float *table;
    const float *totals; // over the whole group
    void *dx;
    xl_norm_group group;
    bool relu;
    const uint16_t *winners; // NULL without a pool
    xl_pool_shape pool;
    bool tiled;
} xl_batch_norm_backward_args;

#ifdef XL_LANES

XL_KERNEL(batch_norm_gradient_sums) {
    const int64_t channels = args->channels;
    const int64_t end = xl_min(tile.row_end, tile.pass->rows * args->output_plane);
    XL_FOR_COLUMNS (span, tile) {
        const xl_channel_norm norm = xl_load_norm(args->table, channels, span);
        xl_pack sum = xl_splat(0);
        xl_pack product = xl_splat(0);
        XL_FOR_ROWS (row, tile.row_begin, end) {
            const xl_pack x = xl_load(tile.dtype, args->x, row * channels, span);
            xl_pack gradient = xl_load(tile.dtype, args->dy, row * channels, span);
            if (args->relu)
                gradient = xl_relu_gradient(xl_normalize(norm, x), gradient);
            sum = sum + gradient;
            product = product + gradient * (x - norm.mean);
        }
        xl_store_column_sum(args->partials, 2 * tile.slab * channels, span, sum);
        xl_store_column_sum(args->partials, (2 * tile.slab + 1) * channels, span, product);
    }
}

XL_KERNEL(batch_norm_gradient_totals) {
    const int64_t channels = args->channels;
    XL_FOR_COLUMNS (span, tile) {
        xl_pack sum;
        xl_pack product;
        xl_sum_partial_pairs(args->partials, channels, tile, span, &sum, &product);
        if (!xl_leads_column())
            continue;
        const xl_pack inverse_std =
            xl_load(XL_F32, args->table, XL_NORM_INVERSE_STD * channels, span);
        xl_store(XL_F32, args->totals, 0, span, sum);
        xl_store(XL_F32, args->totals, channels, span, product * inverse_std * inverse_std);
        if (args->weight_gradient)
            xl_store(XL_F32, args->weight_gradient, 0, span, product * inverse_std);
        if (args->bias_gradient)
            xl_store(XL_F32, args->bias_gradient, 0, span, sum);
    }
}

// What one span's input gradients have in common.
typedef struct {
    xl_channel_norm norm;
    xl_pack total, product_total;
    float share;
} xl_norm_slope;

XL_INLINE xl_norm_slope xl_load_slope(const xl_batch_norm_backward_args *args, float share,
                                      xl_span span) {
    const int64_t channels = args->group.channels;
    const xl_norm_slope slope = {xl_load_norm(args->table, channels, span),
                                 xl_load(XL_F32, args->totals, 0, span),
                                 xl_load(XL_F32, args->totals, channels, span), share};
    return slope;
}

XL_INLINE void xl_store_input_gradient(const xl_batch_norm_backward_args *args, xl_tile tile,
                                       const xl_norm_slope *slope, xl_pack gradient, int64_t row,
                                       xl_span span) {
    const int64_t offset = row * args->group.channels;
    const xl_pack x = xl_load(tile.dtype, args->x, offset, span);
    if (args->relu)
        gradient = xl_relu_gradient(xl_normalize(slope->norm, x), gradient);
    const xl_pack through_statistics = slope->total + slope->product_total * (x - slope->norm.mean);
    const xl_pack dx = (gradient - through_statistics * slope->share) * slope->norm.scale;
    xl_store(tile.dtype, args->dx, offset, span,
             row < tile.pass->rows * args->group.plane ? dx : xl_splat(0));
}

// Each input is in one window, so a window's gradient and winner are found and read once.
XL_INLINE void xl_backward_window(const xl_batch_norm_backward_args *args, xl_tile tile,
                                  float share, int64_t row) {
    const xl_pool_axis *across = &args->pool.across;
    const int64_t line = xl_divide(row, across->output);
    const int64_t corner = line * args->pool.down.extent * across->input.value +
                           (row - line * across->output.value) * across->extent;
    XL_FOR_COLUMNS (span, tile) {
        const xl_norm_slope slope = xl_load_slope(args, share, span);
        const xl_pack gradient = xl_load(tile.dtype, args->dy, row * args->group.channels, span);
        xl_pack until_winner = xl_load(XL_U16, args->winners, row * args->group.channels, span);
        for (int64_t i = 0; i < args->pool.down.extent; i++)
            for (int64_t j = 0; j < across->extent; j++, until_winner = until_winner - 1.0F)
                xl_store_input_gradient(args, tile, &slope,
                                        xl_zero_unless(until_winner == xl_splat(0), gradient),
                                        corner + i * across->input.value + j, span);
    }
}

XL_KERNEL(batch_norm_backward) {
    const float share = 1 / (float)xl_max(xl_group_count(args->group, tile.pass), 1);
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        if (args->tiled) {
            xl_backward_window(args, tile, share, row);
            continue;
        }
        xl_pool_cover cover = {0};
        if (args->winners)
            cover = xl_cover_of(&args->pool, row);
        XL_FOR_COLUMNS (span, tile) {
            const xl_norm_slope slope = xl_load_slope(args, share, span);
            const xl_pack gradient =
                args->winners
                    ? xl_unpool(&args->pool, cover, tile.dtype, args->dy, args->winners, span)
                    : xl_load(tile.dtype, args->dy, row * args->group.channels, span);
            xl_store_input_gradient(args, tile, &slope, gradient, row, span);
        }
    }
}

#endif
