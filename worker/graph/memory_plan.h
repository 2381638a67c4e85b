// Packs a step's scratch buffers into one block, by when each is in use.
#pragma once

#include "worker/graph/heap.h"

// Makes each used buffer a part of `block`, which grows to hold them. `buffers` is in order of
// creation, so that a buffer comes after the one that it may overwrite.
void xl_plan_memory(xl_arena *arena, xl_buffer *const *buffers, int count, xl_buffer *block);
