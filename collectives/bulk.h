// Moves tensors in host memory between rank 0 and the others, outside the step.
#pragma once

#include <stddef.h>

#include "core/arena.h"

// Collective. Every rank passes room for the same number of bytes, and gets rank 0's.
xl_status xl_broadcast_bytes(void *data, size_t bytes);
// Collective. Rank 0's `whole` gets every rank's piece, in rank order. Its own is already in place.
// Sizes are multiples of 4, and add up to less than 8 GiB.
xl_status xl_collect_pieces(xl_arena *arena, const void *piece, size_t bytes, void *whole);
