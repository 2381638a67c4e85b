// The sums behind the metrics of a regression: of each sample, and of each output channel.
#pragma once

#include "worker/device/kernels/element_loss.h"

enum {
    XL_ERROR_SQUARED,
    XL_ERROR_ABSOLUTE,
    XL_ERROR_ELEMENTS,
    XL_ERROR_RELATIVE,         // the norm of a sample's error over that of its target
    XL_ERROR_RELATIVE_SAMPLES, // those whose target is not all zeros
    XL_ERROR_SCORES
};

// Grid: whole rows, one for each sample.
typedef struct {
    const void *outputs;
    const float *targets;
    float *scores; // [rows, XL_ERROR_SCORES]
    int64_t width;
    const float *means, *deviations; // [width], by which targets were standardised; may be NULL
} xl_sample_errors_args;

// Targets enter less their channel's centre, so that a large mean cannot swamp their variance.
enum { XL_MOMENT_ERROR, XL_MOMENT_FIRST, XL_MOMENT_SECOND, XL_MOMENT_ROWS, XL_MOMENTS };

// Grid: rows x channels, in slabs.
typedef struct {
    const void *outputs;
    const float *targets, *centres;
    float *moments; // [slabs, XL_MOMENTS, channels]
    int64_t channels, sample_rows;
} xl_channel_errors_args;

#ifdef XL_LANES

XL_KERNEL(sample_errors) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        xl_pack squares = xl_splat(0);
        xl_pack magnitudes = xl_splat(0);
        xl_pack target_squares = xl_splat(0);
        XL_FOR_COLUMNS (span, tile) {
            xl_pack target = xl_load(XL_F32, args->targets, row * args->width, span);
            xl_pack error = xl_load(tile.dtype, args->outputs, row * args->width, span) - target;
            if (args->means) {
                const xl_pack deviation = xl_load(XL_F32, args->deviations, 0, span);
                error = error * deviation;
                target = target * deviation + xl_load(XL_F32, args->means, 0, span);
            }
            squares = squares + error * error;
            magnitudes = magnitudes + xl_magnitude(error);
            target_squares = target_squares + target * target;
        }
        const float squared = xl_row_sum(squares);
        const float absolute = xl_row_sum(magnitudes);
        const float norm = sqrtf(xl_row_sum(target_squares));
        const float scores[XL_ERROR_SCORES] = {squared, absolute, (float)args->width,
                                               norm > 0 ? sqrtf(squared) / norm : 0,
                                               (float)(norm > 0)};
        for (int i = 0; i < XL_ERROR_SCORES && xl_leads_row(); i++)
            args->scores[row * XL_ERROR_SCORES + i] = row < tile.pass->rows ? scores[i] : 0;
    }
}

XL_KERNEL(channel_errors) {
    const int64_t end = xl_min(tile.row_end, tile.pass->rows * args->sample_rows);
    XL_FOR_COLUMNS (span, tile) {
        const xl_pack centre = xl_load(XL_F32, args->centres, 0, span);
        xl_pack sums[XL_MOMENTS] = {xl_splat(0), xl_splat(0), xl_splat(0), xl_splat(0)};
        XL_FOR_ROWS (row, tile.row_begin, end) {
            const int64_t offset = row * args->channels;
            const xl_pack target = xl_load(XL_F32, args->targets, offset, span);
            const xl_pack error = xl_load(tile.dtype, args->outputs, offset, span) - target;
            const xl_pack deviation = target - centre;
            sums[XL_MOMENT_ERROR] = sums[XL_MOMENT_ERROR] + error * error;
            sums[XL_MOMENT_FIRST] = sums[XL_MOMENT_FIRST] + deviation;
            sums[XL_MOMENT_SECOND] = sums[XL_MOMENT_SECOND] + deviation * deviation;
            sums[XL_MOMENT_ROWS] = sums[XL_MOMENT_ROWS] + 1.0F;
        }
        for (int i = 0; i < XL_MOMENTS; i++)
            xl_store_column_sum(args->moments, (tile.slab * XL_MOMENTS + i) * args->channels, span,
                                sums[i]);
    }
}

#endif
