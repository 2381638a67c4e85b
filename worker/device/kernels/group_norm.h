// Group norm of channels-last tensors, [batch, plane, channels], optionally with a ReLU.
//
// Each direction sums runs of a sample's pixels for every channel, combines those for every group
// into a table of the sample's own, and then makes one element-wise pass.
#pragma once

#include "worker/device/kernels/channel_norm.h"

typedef struct {
    int64_t channels, groups;
    xl_divisor plane;
    int64_t runs, run_length; // of each sample; the last may be shorter
} xl_group_shape;

// Grid: (batch x runs x run_length) x channels, with one slab for each run.
typedef struct {
    const void *x;
    float *means, *squares; // [batch x runs, channels]; squares of the distance from that mean
    xl_group_shape shape;
} xl_group_norm_moments_args;

// Grid: (batch x groups) x channels of a group, in whole rows.
typedef struct {
    const float *means, *squares;
    const float *weight, *bias; // may be NULL
    float *tables;              // one for each sample: see channel_norm.h
    xl_group_shape shape;
    float epsilon;
} xl_group_norm_tables_args;

// Grid: the tensor.
typedef struct {
    const void *x;
    const float *tables;
    void *y;
    xl_group_shape shape;
    bool relu;
} xl_group_norm_apply_args;

// Grid: as for the moments.
typedef struct {
    const void *x, *dy;
    const float *tables;
    float *sums, *products; // [batch x runs, channels]: of dy, and of dy times the normalised x
    xl_group_shape shape;
    bool relu;
} xl_group_norm_gradient_sums_args;

// Grid: as for the tables.
typedef struct {
    const float *sums, *products, *tables;
    float *corrections; // [batch, 2, channels]: taken from dx, once and times x - mean
    xl_group_shape shape;
} xl_group_norm_corrections_args;

// Grid: the tensor.
typedef struct {
    const void *x, *dy;
    const float *tables, *corrections;
    void *dx;
    xl_group_shape shape;
    bool relu;
} xl_group_norm_backward_args;

#ifdef XL_LANES

XL_INLINE int64_t xl_run_pixels(const xl_group_shape *shape, int64_t run) {
    return xl_min(shape->run_length, shape->plane.value - run * shape->run_length);
}

// The tensor's rows in the tile's run.
XL_INLINE xl_tile xl_tile_of_run(const xl_group_shape *shape, xl_tile tile) {
    const int64_t run = tile.slab % shape->runs;
    tile.row_begin = tile.slab / shape->runs * shape->plane.value + run * shape->run_length;
    tile.row_end = tile.row_begin + xl_run_pixels(shape, run);
    return tile;
}

XL_INLINE const float *xl_sample_table(const float *tables, const xl_group_shape *shape,
                                       int64_t row) {
    return tables + xl_divide(row, shape->plane) * shape->channels * XL_NORM_ROWS;
}

// The run's first pixel is a pivot, which keeps a large mean from swamping the variance.
XL_KERNEL(group_norm_moments) {
    const int64_t channels = args->shape.channels;
    const xl_tile run = xl_tile_of_run(&args->shape, tile);
    XL_FOR_COLUMNS (span, tile) {
        const xl_pack pivot = xl_load(tile.dtype, args->x, run.row_begin * channels, span);
        xl_pack sum = xl_splat(0);
        xl_pack squares = xl_splat(0);
        XL_FOR_ROWS (row, run.row_begin, run.row_end) {
            const xl_pack x = xl_load(tile.dtype, args->x, row * channels, span) - pivot;
            sum = sum + x;
            squares = squares + x * x;
        }
        sum = xl_column_sum(sum);
        squares = xl_column_sum(squares);
        const xl_pack shift = sum / (float)(run.row_end - run.row_begin);
        if (xl_leads_column()) {
            xl_store(XL_F32, args->means, tile.slab * channels, span, pivot + shift);
            xl_store(XL_F32, args->squares, tile.slab * channels, span,
                     xl_relu(squares - sum * shift));
        }
    }
}

// Where one group of one sample starts.
typedef struct {
    int64_t sample, channel, partials, table;
    float count;
} xl_group_place;

XL_INLINE xl_group_place xl_find_group(const xl_group_shape *shape, int64_t row) {
    const int64_t width = shape->channels / shape->groups;
    const int64_t sample = row / shape->groups;
    const int64_t channel = row % shape->groups * width;
    const xl_group_place place = {sample, channel, sample * shape->runs * shape->channels + channel,
                                  sample * XL_NORM_ROWS * shape->channels + channel,
                                  (float)(width * shape->plane.value)};
    return place;
}

// The mean over the group of x - centre, or of its square.
XL_INLINE float xl_group_moment(const xl_group_norm_tables_args *args, xl_tile tile,
                                xl_group_place group, float centre, bool squared) {
    xl_pack sum = xl_splat(0);
    XL_FOR_COLUMNS (span, tile)
        for (int64_t run = 0; run < args->shape.runs; run++) {
            const int64_t offset = group.partials + run * args->shape.channels;
            const xl_pack distance = xl_zero_unless(
                xl_in_span(span), xl_load(XL_F32, args->means, offset, span) - centre);
            const xl_pack total = distance * (float)xl_run_pixels(&args->shape, run);
            sum = sum + (squared ? total * distance + xl_load(XL_F32, args->squares, offset, span)
                                 : total);
        }
    return xl_row_sum(sum) / group.count;
}

XL_KERNEL(group_norm_tables) {
    const int64_t channels = args->shape.channels;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_group_place group = xl_find_group(&args->shape, row);
        const float pivot = args->means[group.partials];
        const float mean = pivot + xl_group_moment(args, tile, group, pivot, false);
        const float inverse_std =
            1 / sqrtf(xl_group_moment(args, tile, group, mean, true) + args->epsilon);
        float *table = args->tables + group.table;
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack weight =
                args->weight ? xl_load(XL_F32, args->weight, group.channel, span) : xl_splat(1);
            xl_store(XL_F32, table, XL_NORM_MEAN * channels, span, xl_splat(mean));
            xl_store(XL_F32, table, XL_NORM_SCALE * channels, span, weight * inverse_std);
            xl_store(XL_F32, table, XL_NORM_BIAS * channels, span,
                     args->bias ? xl_load(XL_F32, args->bias, group.channel, span) : xl_splat(0));
            xl_store(XL_F32, table, XL_NORM_INVERSE_STD * channels, span, xl_splat(inverse_std));
        }
    }
}

XL_KERNEL(group_norm_apply) {
    const int64_t channels = args->shape.channels;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const float *table = xl_sample_table(args->tables, &args->shape, row);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack y = xl_normalize(xl_load_norm(table, channels, span),
                                           xl_load(tile.dtype, args->x, row * channels, span));
            xl_store(tile.dtype, args->y, row * channels, span, args->relu ? xl_relu(y) : y);
        }
    }
}

XL_KERNEL(group_norm_gradient_sums) {
    const int64_t channels = args->shape.channels;
    const xl_tile run = xl_tile_of_run(&args->shape, tile);
    const float *table = xl_sample_table(args->tables, &args->shape, run.row_begin);
    XL_FOR_COLUMNS (span, tile) {
        const xl_channel_norm norm = xl_load_norm(table, channels, span);
        xl_pack sum = xl_splat(0);
        xl_pack products = xl_splat(0);
        XL_FOR_ROWS (row, run.row_begin, run.row_end) {
            const xl_pack x = xl_load(tile.dtype, args->x, row * channels, span);
            xl_pack dy = xl_load(tile.dtype, args->dy, row * channels, span);
            dy = args->relu ? xl_relu_gradient(xl_normalize(norm, x), dy) : dy;
            sum = sum + dy;
            products = products + dy * (x - norm.mean);
        }
        xl_store_column_sum(args->sums, tile.slab * channels, span, sum);
        xl_store_column_sum(args->products, tile.slab * channels, span,
                            products *
                                xl_load(XL_F32, table, XL_NORM_INVERSE_STD * channels, span));
    }
}

XL_KERNEL(group_norm_corrections) {
    const int64_t channels = args->shape.channels;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_group_place group = xl_find_group(&args->shape, row);
        const float *table = args->tables + group.table;
        xl_pack sum = xl_splat(0);
        xl_pack products = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack scale = xl_load(XL_F32, table, XL_NORM_SCALE * channels, span);
            for (int64_t run = 0; run < args->shape.runs; run++) {
                const int64_t offset = group.partials + run * channels;
                sum = sum + scale * xl_load(XL_F32, args->sums, offset, span);
                products = products + scale * xl_load(XL_F32, args->products, offset, span);
            }
        }
        const float constant = xl_row_sum(sum) / group.count;
        const float slope =
            xl_row_sum(products) / group.count * table[XL_NORM_INVERSE_STD * channels];
        float *corrections = args->corrections + 2 * group.sample * channels + group.channel;
        XL_FOR_COLUMNS (span, tile) {
            xl_store(XL_F32, corrections, 0, span, xl_splat(constant));
            xl_store(XL_F32, corrections, channels, span, xl_splat(slope));
        }
    }
}

XL_KERNEL(group_norm_backward) {
    const int64_t channels = args->shape.channels;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const float *table = xl_sample_table(args->tables, &args->shape, row);
        const float *corrections =
            args->corrections + xl_divide(row, args->shape.plane) * channels * 2;
        XL_FOR_COLUMNS (span, tile) {
            const xl_channel_norm norm = xl_load_norm(table, channels, span);
            const xl_pack x = xl_load(tile.dtype, args->x, row * channels, span);
            xl_pack dy = xl_load(tile.dtype, args->dy, row * channels, span);
            dy = args->relu ? xl_relu_gradient(xl_normalize(norm, x), dy) : dy;
            xl_store(tile.dtype, args->dx, row * channels, span,
                     dy * norm.scale - xl_load(XL_F32, corrections, 0, span) -
                         (x - norm.mean) * xl_load(XL_F32, corrections, channels, span));
        }
    }
}

#endif
