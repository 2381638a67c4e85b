// What lies beyond the ends of an axis, for padding in layers and in transforms.
#pragma once

#include "core/numbers.h"

// Plugin API:

typedef enum {
    XL_EDGE_CONSTANT,
    XL_EDGE_REFLECT,
    XL_EDGE_REPLICATE,
    XL_EDGE_CIRCULAR,
    XL_EDGE_SYMMETRIC
} xl_edge;

// Internal:

// The widest padding that an axis of that size can fill.
XL_INLINE int64_t xl_widest_padding(xl_edge edge, int64_t size) {
    if (edge == XL_EDGE_CONSTANT || edge == XL_EDGE_REPLICATE)
        return INT32_MAX;
    return edge == XL_EDGE_REFLECT ? size - 1 : size;
}

// The place inside the axis whose value `place` holds; -1 for the constant.
XL_INLINE int64_t xl_place_inside(xl_edge edge, int64_t place, int64_t size) {
    if (place >= 0 && place < size)
        return place;
    if (edge == XL_EDGE_CONSTANT)
        return -1;
    if (edge == XL_EDGE_CIRCULAR)
        return place < 0 ? place + size : place - size;
    const int64_t end = place < 0 ? 0 : size - 1;
    if (edge == XL_EDGE_REPLICATE)
        return end;
    return 2 * end - place + (edge == XL_EDGE_SYMMETRIC ? (place < 0 ? -1 : 1) : 0);
}
