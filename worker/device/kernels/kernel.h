// The model in which each kernel is written once for every back end.
//
// A kernel covers a grid of rows and columns, cut into tiles. A team runs one tile: a thread on the
// CPU, a block on the GPU. The body loops with XL_FOR_ROWS and XL_FOR_COLUMNS, which give each
// member its share, and computes on packs of XL_LANES floats with the usual operators.
//
// A back end that compiles the bodies includes its "lanes" header first, which defines:
//   xl_pack, xl_mask, XL_LANES
//   XL_SLAB_SPANS             the most spans that one member has in a row of a slab's tile
//   XL_FOR_ROWS(row, begin, end), XL_FOR_COLUMNS(span, tile), XL_FOR_LANES(lane, span)
//   xl_load(dtype, base, offset, span)    elements offset + span.first on; zero past span.count
//   xl_store(dtype, base, offset, span, pack)         dtype is F32, BF16, U16, or U8 for loads
//   xl_load_bf16_whole(base, index)       a whole pack; the index is a multiple of XL_LANES
//   xl_octets, xl_to_fp8(pack, e5m2)      a byte for each lane; rounds to even, and saturates
//   XL_UNROLL                             before a loop whose arrays must stay in registers
//   xl_pick_nearby(dtype, line, length, places, gap, span, &pack)
//       sets lanes to line[places[column]], unless that place is `gap`; may decline, with false
//   xl_prefetch(address, bytes)
//   xl_add_wholes(base, span, pack, overwrites)       rounds to the nearest int64_t, and adds
//   xl_load_wholes(base, span)                        the nearest floats to those
//   xl_splat, xl_select, xl_is_nan, xl_lane_numbers, xl_sqrt, xl_exp, xl_logarithm
//   xl_row_sum, xl_row_max    over a row's lanes and members; the grid must have whole_rows
//   xl_column_sum             over the members that share a span; the grid must have slabs
//   xl_leads_row, xl_leads_column    true in one of the members that hold such a result
// Everyone else sees only the argument structs.
#pragma once

#include <math.h>
#include <stddef.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "worker/device/ticket.h"

enum { XL_MAX_SLAB_COLUMNS = 128 }; // of a tile

typedef struct {
    int64_t rows, columns;
    bool whole_rows; // no tile holds part of a row
    bool heavy_rows; // each row is far more work than its columns suggest
    int64_t slabs;   // if set, the rows are cut into exactly this many runs, some perhaps empty
} xl_grid;

typedef struct {
    int64_t row_begin, row_end, column_begin, column_end;
    int64_t slab;
    xl_dtype dtype; // a constant wherever a body is instantiated
    const xl_pass *pass;
} xl_tile;

// Neighbouring columns, one for each lane. A member with nothing to do gets a count of 0 or less.
typedef struct {
    int64_t first;
    int count;
} xl_span;

// How a back end has cut a grid.
typedef struct {
    int64_t rows, columns, tile_rows, tile_columns;
} xl_tiling;

XL_INLINE xl_tile xl_tile_at(xl_tiling tiling, int64_t down, int64_t across, xl_dtype dtype,
                             const xl_pass *pass) {
    const xl_tile tile = {down * tiling.tile_rows,
                          xl_min((down + 1) * tiling.tile_rows, tiling.rows),
                          across * tiling.tile_columns,
                          xl_min((across + 1) * tiling.tile_columns, tiling.columns),
                          down,
                          dtype,
                          pass};
    return tile;
}

// A tensor's interleave is C where each sample's [C, S] elements are stored as [S, C]; else 1.
typedef struct {
    xl_divisor channels;
    int64_t plane; // S
} xl_element_order;

XL_INLINE xl_element_order xl_make_element_order(int64_t elements, int64_t interleave) {
    const xl_element_order order = {xl_make_divisor(interleave), elements / interleave};
    return order;
}

// The index in PyTorch's order of a sample's stored element.
XL_INLINE int64_t xl_logical_index(xl_element_order order, int64_t stored) {
    const int64_t place = xl_divide(stored, order.channels);
    return (stored - place * order.channels.value) * order.plane + place;
}

#define XL_KERNEL(name) \
    XL_INLINE void xl_##name##_kernel(const xl_##name##_args *args, xl_tile tile)
