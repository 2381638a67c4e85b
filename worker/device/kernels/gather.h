// Builds a batch from a dataset in device memory, by the ticket's sample indices.
#pragma once

#include "worker/device/kernels/pixel_moves.h"

enum { XL_NO_LABEL = INT32_MIN }; // on spare rows

// A sample is planes of lines. Without `origins`, each plane counts as one line.
typedef struct {
    const int64_t *samples;
    const int32_t *origins; // from trace_moves; may be NULL
    int64_t capacity, planes;
    int64_t stored_plane, stored_width;
    xl_divisor lines; // of a plane of the batch
    int64_t width;
    xl_divisor rows; // of the grid, for each sample
} xl_gather_shape;

enum { XL_COLOURS = 3 };

// Grid: (batch x planes x lines) x width; with `mixes_colours`, (batch x lines) x width.
typedef struct {
    const void *source;
    xl_dtype source_dtype; // XL_U8 or XL_F32
    const float *affine;   // [channels, 2]: subtracted from the stored value, then multiplied
    const float *fills;    // [moves, channels], as stored values
    void *batch;
    xl_gather_shape shape;
    xl_divisor planes_per_channel;
    int64_t channels;
    bool channels_last;
    bool mixes_colours; // channels-last, with one plane for each of XL_COLOURS channels
} xl_gather_inputs_args;

// Grid: (batch x planes x lines) x width. Constant padding is class 0.
typedef struct {
    const int32_t *source;
    int32_t *batch;
    xl_gather_shape shape;
} xl_gather_labels_args;

#ifdef XL_LANES

typedef struct {
    int64_t sample, plane, line;
    bool spare;
    int64_t stored; // the offset of the dataset's sample
    int32_t origin; // of the line
    const int32_t *column_origins;
} xl_gathered_line;

XL_INLINE xl_gathered_line xl_find_line(const xl_gather_shape *shape, const xl_pass *pass,
                                        int64_t row) {
    xl_gathered_line at = {xl_divide(row, shape->rows)};
    const int64_t lines = shape->lines.value;
    row -= at.sample * shape->rows.value;
    at.plane = xl_divide(row, shape->lines);
    at.line = row - at.plane * lines;
    at.spare = at.sample >= pass->rows;
    if (!at.spare)
        at.stored = shape->samples[pass->index * shape->capacity + at.sample] * shape->planes *
                    shape->stored_plane;
    if (shape->origins) {
        at.column_origins = shape->origins + at.sample * (lines + shape->width) + lines;
        at.origin = at.column_origins[at.line - lines];
    }
    return at;
}

// The index of a stored element, or -1 - n for move n's fill. A later move's fill lies on top.
XL_INLINE int64_t xl_stored_index(const xl_gather_shape *shape, const xl_gathered_line *at,
                                  int64_t plane, int64_t column) {
    const int64_t origin = at->column_origins ? at->column_origins[column] : column;
    if (xl_min(origin, at->origin) < 0)
        return xl_min(origin, at->origin);
    return at->stored + plane * shape->stored_plane + at->origin * shape->stored_width + origin;
}

// Crops and flips keep neighbours together, so most packs are one piece of a line and some padding.
XL_INLINE bool xl_gather_nearby(const xl_gather_inputs_args *args, const xl_gathered_line *at,
                                int64_t plane, int64_t channel, xl_span span, xl_pack *stored) {
    const int32_t *places = at->column_origins;
    const int64_t width = args->shape.stored_width;
    const int64_t line = at->stored + plane * args->shape.stored_plane + at->origin * width;
    const int32_t gap =
        (int32_t)xl_min(xl_min(places[span.first], places[span.first + span.count - 1]), -1);
    *stored = xl_splat(args->fills[(-1 - gap) * args->channels + channel]);
    if (args->source_dtype == XL_U8)
        return xl_pick_nearby(XL_U8, (const uint8_t *)args->source + line, width, places, gap, span,
                              stored);
    return xl_pick_nearby(XL_F32, (const float *)args->source + line, width, places, gap, span,
                          stored);
}

XL_INLINE xl_pack xl_gather_pack(const xl_gather_inputs_args *args, const xl_gathered_line *at,
                                 int64_t plane, int64_t channel, xl_span span) {
    const bool bytes = args->source_dtype == XL_U8;
    xl_pack stored = xl_splat(0);
    if (at->spare)
        return stored;
    if (!at->column_origins) {
        const int64_t from = at->stored + plane * args->shape.stored_plane;
        stored = bytes ? xl_load(XL_U8, args->source, from, span)
                       : xl_load(XL_F32, args->source, from, span);
    } else if (at->origin < 0 || span.count <= 0 ||
               !xl_gather_nearby(args, at, plane, channel, span, &stored)) {
        float values[XL_LANES] = {0};
        XL_FOR_LANES (lane, span) {
            const int64_t index = xl_stored_index(&args->shape, at, plane, span.first + lane);
            if (index < 0)
                values[lane] = args->fills[(-1 - index) * args->channels + channel];
            else
                values[lane] = bytes ? (float)((const uint8_t *)args->source)[index]
                                     : ((const float *)args->source)[index];
        }
        memcpy(&stored, values, sizeof stored);
    }
    return (stored - args->affine[2 * channel]) * args->affine[2 * channel + 1];
}

// With every count a constant, the compiler interleaves the colours in registers.
XL_INLINE void xl_gather_colours(const xl_gather_inputs_args *args, const xl_gathered_line *at,
                                 xl_dtype dtype, int64_t row, xl_span span) {
    xl_pack colours[XL_COLOURS] = {xl_gather_pack(args, at, 0, 0, span),
                                   xl_gather_pack(args, at, 1, 1, span),
                                   xl_gather_pack(args, at, 2, 2, span)};
    float mixed[XL_COLOURS * XL_LANES];
    for (int lane = 0; lane < XL_LANES; lane++)
        for (int colour = 0; colour < XL_COLOURS; colour++)
            mixed[lane * XL_COLOURS + colour] = colours[colour][lane];
    for (int done = 0; done < XL_COLOURS * XL_LANES; done += XL_LANES) {
        const xl_span part = {span.first * XL_COLOURS + done,
                              (int)xl_min(span.count * XL_COLOURS - done, XL_LANES)};
        xl_pack value;
        memcpy(&value, mixed + done, sizeof value);
        if (part.count > 0)
            xl_store(dtype, args->batch, row * args->shape.width * XL_COLOURS, part, value);
    }
}

// Small images are too short for the processor to see where the reads go, so each line asks for
// its share of the next sample.
XL_INLINE void xl_prefetch_next(const xl_gather_inputs_args *args, const xl_gathered_line *at,
                                const xl_pass *pass) {
    const xl_gather_shape *shape = &args->shape;
    const int64_t width = args->source_dtype == XL_U8 ? 1 : sizeof(float);
    if (at->sample + 1 >= pass->rows || at->line * shape->stored_width >= shape->stored_plane)
        return;
    const int64_t next = shape->samples[pass->index * shape->capacity + at->sample + 1];
    const int64_t share = shape->stored_width * XL_COLOURS;
    xl_prefetch((const char *)args->source +
                    (next * XL_COLOURS * shape->stored_plane + at->line * share) * width,
                share * width);
}

// The start of the same plane, some samples on.
XL_INLINE void xl_prefetch_plane(const xl_gather_inputs_args *args, const xl_gathered_line *at,
                                 const xl_pass *pass) {
    const xl_gather_shape *shape = &args->shape;
    const int64_t width = args->source_dtype == XL_U8 ? 1 : sizeof(float);
    const int64_t ahead = at->sample + 2;
    if (ahead >= pass->rows)
        return;
    const int64_t sample = shape->samples[pass->index * shape->capacity + ahead];
    xl_prefetch((const char *)args->source +
                    (sample * shape->planes + at->plane) * shape->stored_plane * width,
                xl_min(shape->stored_plane * width, 1024));
}

XL_KERNEL(gather_inputs) {
    const xl_gather_shape *shape = &args->shape;
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_gathered_line at = xl_find_line(shape, tile.pass, row);
        if (args->mixes_colours) {
            xl_prefetch_next(args, &at, tile.pass);
            XL_FOR_COLUMNS (span, tile)
                xl_gather_colours(args, &at, tile.dtype, row, span);
            continue;
        }
        if (!at.column_origins && tile.column_begin == 0)
            xl_prefetch_plane(args, &at, tile.pass);
        const int64_t channel = xl_divide(at.plane, args->planes_per_channel);
        const int64_t planes = args->planes_per_channel.value;
        const int64_t line =
            ((at.sample - channel) * planes + at.plane) * shape->lines.value + at.line;
        XL_FOR_COLUMNS (span, tile) {
            xl_pack value = xl_gather_pack(args, &at, at.plane, channel, span);
            const int64_t pixel = line * shape->width + span.first;
            if (!args->channels_last)
                xl_store(tile.dtype, args->batch, row * shape->width, span, value);
            else
                XL_FOR_LANES (lane, span)
                    xl_store_one(tile.dtype, args->batch, (pixel + lane) * args->channels + channel,
                                 value[lane]);
        }
    }
}

XL_KERNEL(gather_labels) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const xl_gathered_line at = xl_find_line(&args->shape, tile.pass, row);
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span) {
                const int64_t column = span.first + lane;
                const int64_t index = xl_stored_index(&args->shape, &at, at.plane, column);
                // A spare row points to the first, which a loader thread may be writing.
                const int32_t label = index < 0 || at.spare ? 0 : args->source[index];
                args->batch[row * args->shape.width + column] =
                    at.spare ? (int32_t)XL_NO_LABEL : label;
            }
    }
}

#endif
