// Two-dimensional max pooling over channels-last tensors, optionally of normalised values.
#pragma once

#include "worker/device/kernels/channel_norm.h"

typedef struct {
    xl_divisor input, output, stride;
    int32_t extent; // of the dilated window
    int32_t dilation, padding;
} xl_pool_axis;

typedef struct {
    xl_pool_axis down, across;
    int64_t channels;
} xl_pool_shape;

// Grid: output pixels x channels.
typedef struct {
    const void *x;
    void *y;
    uint16_t *winners; // each maximum's place in its window; may be NULL
    xl_pool_shape shape;
    bool relu;
    const float *norm; // if set, values are normalised first and spare rows come out as zero
    void *picked;      // with `norm`, the winners before normalisation; may be NULL
} xl_max_pool_args;

// Grid: input pixels x channels.
typedef struct {
    const void *dy;
    const uint16_t *winners;
    void *dx;
    xl_pool_shape shape;
} xl_max_pool_backward_args;

#ifdef XL_LANES

typedef struct {
    int32_t sample, down, across;
} xl_pixel;

XL_INLINE xl_pixel xl_locate(int64_t row, xl_divisor height, xl_divisor width) {
    const int32_t line = xl_divide(row, width);
    const int32_t sample = xl_divide(line, height);
    const xl_pixel pixel = {sample, line - sample * (int32_t)height.value,
                            (int32_t)(row - (int64_t)line * width.value)};
    return pixel;
}

typedef struct {
    int32_t begin, end;
} xl_interval;

// The offsets in a window that fall inside the input.
XL_INLINE xl_interval xl_window_inside(const xl_pool_axis *axis, int32_t origin) {
    xl_interval inside = {0, (int32_t)xl_min(axis->extent, (int32_t)axis->input.value - origin)};
    while (origin + inside.begin < 0)
        inside.begin += axis->dilation;
    return inside;
}

XL_KERNEL(max_pool) {
    const xl_pool_axis *down = &args->shape.down;
    const xl_pool_axis *across = &args->shape.across;
    const int64_t channels = args->shape.channels;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_pixel pixel = xl_locate(row, down->output, across->output);
        const int32_t top = pixel.down * (int32_t)down->stride.value - down->padding;
        const int32_t left = pixel.across * (int32_t)across->stride.value - across->padding;
        const xl_interval lines = xl_window_inside(down, top);
        const xl_interval places = xl_window_inside(across, left);
        const int64_t width = across->input.value;
        const int64_t corner = ((int64_t)pixel.sample * down->input.value + top) * width + left;
        const bool spare = args->norm && pixel.sample >= tile.pass->rows;
        XL_FOR_COLUMNS (span, tile) {
            xl_channel_norm norm = {xl_splat(0), xl_splat(1), xl_splat(0)};
            if (args->norm)
                norm = xl_load_norm(args->norm, channels, span);
            xl_pack best = xl_splat(-INFINITY);
            xl_pack picked = xl_splat(0);
            xl_pack winner = xl_splat(0);
            for (int32_t i = lines.begin; i < lines.end; i += down->dilation)
                for (int32_t j = places.begin; j < places.end; j += across->dilation) {
                    const xl_pack x =
                        xl_load(tile.dtype, args->x, (corner + i * width + j) * channels, span);
                    const xl_pack value = xl_normalize(norm, x);
                    const xl_mask better = value > best; // the first of equal values wins
                    picked = xl_select(better, x, picked);
                    winner = xl_select(better, xl_splat((float)(i * across->extent + j)), winner);
                    best = xl_select(better, value, best);
                    best = xl_select(xl_is_nan(value), value, best); // a NaN must be noticed
                }
            best = args->relu ? xl_relu(best) : best;
            xl_store(tile.dtype, args->y, row * channels, span, spare ? xl_splat(0) : best);
            if (args->winners)
                xl_store(XL_U16, args->winners, row * channels, span, winner);
            if (args->picked)
                xl_store(tile.dtype, args->picked, row * channels, span, picked);
        }
    }
}

// The windows that hold one input pixel.
typedef struct {
    int64_t first_output;
    int32_t padded_down, padded_across;
    xl_interval down, across;
} xl_pool_cover;

XL_INLINE xl_interval xl_windows_over(const xl_pool_axis *axis, int32_t padded) {
    const int32_t past = padded - axis->extent;
    const xl_interval windows = {
        past < 0 ? 0 : xl_divide(past, axis->stride) + 1,
        (int32_t)xl_min(xl_divide(padded, axis->stride) + 1, axis->output.value)};
    return windows;
}

XL_INLINE xl_pool_cover xl_cover_of(const xl_pool_shape *shape, int64_t row) {
    const xl_pixel pixel = xl_locate(row, shape->down.input, shape->across.input);
    const int32_t down = pixel.down + shape->down.padding;
    const int32_t across = pixel.across + shape->across.padding;
    const xl_pool_cover cover = {
        (int64_t)pixel.sample * shape->down.output.value * shape->across.output.value, down, across,
        xl_windows_over(&shape->down, down), xl_windows_over(&shape->across, across)};
    return cover;
}

// Gathers rather than scatters, so that no two members write one place.
XL_INLINE xl_pack xl_unpool(const xl_pool_shape *shape, xl_pool_cover cover, xl_dtype dtype,
                            const void *dy, const uint16_t *winners, xl_span span) {
    xl_pack gradient = xl_splat(0);
    for (int32_t i = cover.down.begin; i < cover.down.end; i++)
        for (int32_t j = cover.across.begin; j < cover.across.end; j++) {
            const int64_t offset =
                (cover.first_output + (int64_t)i * shape->across.output.value + j) *
                shape->channels;
            const int32_t place =
                (cover.padded_down - i * (int32_t)shape->down.stride.value) * shape->across.extent +
                cover.padded_across - j * (int32_t)shape->across.stride.value;
            const xl_mask won = xl_load(XL_U16, winners, offset, span) == xl_splat((float)place);
            gradient = gradient + xl_zero_unless(won, xl_load(dtype, dy, offset, span));
        }
    return gradient;
}

XL_KERNEL(max_pool_backward) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_pool_cover cover = xl_cover_of(&args->shape, row);
        XL_FOR_COLUMNS (span, tile)
            xl_store(tile.dtype, args->dx, row * args->shape.channels, span,
                     xl_unpool(&args->shape, cover, tile.dtype, args->dy, args->winners, span));
    }
}

#endif
