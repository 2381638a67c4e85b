// Crops and flips. Each moves an image's lines and columns separately, so any chain of them comes
// down to one small table for each sample, which the gather kernels then read through.
#pragma once

#include "core/random.h"
#include "worker/device/kernels/edges.h"
#include "worker/device/kernels/helpers.h"

// Plugin API:

// Output place i shows input place i + first + a draw below `choices`, or its mirror image.
typedef struct {
    int32_t inputs, outputs;
    int32_t first, choices;
    float flip_probability;
} xl_axis_move;

typedef struct {
    xl_axis_move axes[2]; // down, across
    xl_edge edge;
} xl_move;

enum { XL_MAX_MOVES = 8 };

typedef struct {
    int count;
    xl_move items[XL_MAX_MOVES];
    int earlier; // crops and flips that come before these, on the host
} xl_moves;

// Internal:

// Grid: batch x (height + width of the output).
typedef struct {
    xl_moves moves;
    // [batch, height + width]: the stored line or column that is shown; -1 - n for move n's fill
    int32_t *origins;
    int64_t height, width;
} xl_trace_moves_args;

#ifdef XL_LANES

XL_INLINE int32_t xl_trace(const xl_moves *moves, const uint32_t *words, int axis, int64_t place) {
    for (int index = moves->count - 1; index >= 0; index--) {
        // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a count is never negative
        const xl_axis_move *move = &moves->items[index].axes[axis];
        const uint32_t word = words[index];
        if (xl_unit_interval(word) < move->flip_probability)
            place = move->outputs - 1 - place;
        place += move->first + (int64_t)((uint64_t)word * move->choices >> 32);
        place = xl_place_inside(moves->items[index].edge, place, move->inputs);
        if (place < 0)
            return -1 - index;
    }
    return (int32_t)place;
}

XL_KERNEL(trace_moves) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        uint32_t words[2][XL_MAX_MOVES] = {{0}}; // of each axis
        for (int index = 0; index < args->moves.count; index++) {
            const xl_draw draw = {
                tile.pass->seed, (uint32_t)(XL_STREAM_MOVES + args->moves.earlier + index),
                (uint32_t)tile.pass->step, (uint32_t)(tile.pass->first_position + row)};
            words[0][index] = xl_random_word(draw, 0);
            words[1][index] = xl_random_word(draw, 1);
        }
        XL_FOR_COLUMNS (span, tile)
            XL_FOR_LANES (lane, span) {
                const int64_t column = span.first + lane;
                const int axis = column >= args->height;
                args->origins[row * (args->height + args->width) + column] =
                    xl_trace(&args->moves, words[axis], axis, column - axis * args->height);
            }
    }
}

#endif
