// A linear map of channels-last pixels that is the product of one sparse map for each axis.
// Padding, average pooling and interpolation are such maps, and so are their gradients.
#pragma once

#include "worker/device/kernels/helpers.h"

typedef struct {
    int32_t input;
    float weight;
} xl_tap;

// Output place i sums taps[starts[i]] to taps[starts[i + 1] - 1].
typedef struct {
    const int32_t *starts;
    const xl_tap *taps;
    xl_divisor outputs;
    int32_t inputs;
} xl_tap_table;

enum { XL_RESAMPLED_AXES = 3 };

// Grid: output pixels x channels.
typedef struct {
    const void *x;
    void *y;
    xl_tap_table axes[XL_RESAMPLED_AXES];
    int64_t channels;
} xl_resample_args;

#ifdef XL_LANES

typedef struct {
    const xl_tap *begin, *end;
} xl_tap_run;

// Takes this axis's place off the end of `pixel`.
XL_INLINE xl_tap_run xl_take_taps(const xl_tap_table *axis, int32_t *pixel) {
    const int32_t outer = xl_divide(*pixel, axis->outputs);
    const int32_t *start = axis->starts + (*pixel - outer * (int32_t)axis->outputs.value);
    *pixel = outer;
    const xl_tap_run run = {axis->taps + start[0], axis->taps + start[1]};
    return run;
}

XL_KERNEL(resample) {
    const int64_t line_size = args->axes[2].inputs * args->channels;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        int32_t sample = (int32_t)row;
        const xl_tap_run places = xl_take_taps(&args->axes[2], &sample);
        const xl_tap_run lines = xl_take_taps(&args->axes[1], &sample);
        const xl_tap_run layers = xl_take_taps(&args->axes[0], &sample);
        XL_FOR_COLUMNS (span, tile) {
            xl_pack sum = xl_splat(0);
            for (const xl_tap *layer = layers.begin; layer < layers.end; layer++) {
                const int64_t top =
                    ((int64_t)sample * args->axes[0].inputs + layer->input) * args->axes[1].inputs;
                for (const xl_tap *line = lines.begin; line < lines.end; line++) {
                    const int64_t left = (top + line->input) * line_size;
                    xl_pack along = xl_splat(0);
                    for (const xl_tap *place = places.begin; place < places.end; place++)
                        along = along + xl_load(tile.dtype, args->x,
                                                left + place->input * args->channels, span) *
                                            place->weight;
                    sum = sum + along * (layer->weight * line->weight);
                }
            }
            xl_store(tile.dtype, args->y, row * args->channels, span, sum);
        }
    }
}

#endif
