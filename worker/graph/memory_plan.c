// Places the largest buffers first, each at the lowest offset that is free for its whole life.
#include "worker/graph/memory_plan.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 }; // what cuBLASLt and cuDNN assume

typedef struct {
    xl_buffer *buffer;
    int order;
} candidate;

static int larger_first(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    if (a->buffer->bytes != b->buffer->bytes)
        return a->buffer->bytes > b->buffer->bytes ? -1 : 1;
    return a->order - b->order;
}

// Moves the buffer into the one that it may overwrite, if that one's life ends as its own begins.
static bool take_over(xl_buffer *buffer) {
    xl_buffer *host = buffer->may_overwrite;
    if (!host || !host->scratch || host->last_call != buffer->first_call)
        return false;
    host = host->parent ? host->parent : host;
    if (host->last_call != buffer->first_call) // another output of that call was quicker
        return false;
    host->last_call = buffer->last_call;
    buffer->parent = host;
    return true;
}

// `placed` is sorted by offset, and stays so.
static void place(xl_buffer *buffer, xl_buffer **placed, int count) {
    size_t offset = 0;
    for (int i = 0; i < count; i++) {
        const xl_buffer *other = placed[i];
        if (other->last_call < buffer->first_call || buffer->last_call < other->first_call)
            continue;
        if (offset + buffer->bytes <= other->offset)
            break;
        offset = xl_max((int64_t)offset,
                        xl_round_up((int64_t)(other->offset + other->bytes), ALIGNMENT));
    }
    buffer->offset = offset;
    for (; count > 0 && placed[count - 1]->offset > offset; count--)
        placed[count] = placed[count - 1];
    placed[count] = buffer;
}

void xl_plan_memory(xl_arena *arena, xl_buffer *const *buffers, int count, xl_buffer *block) {
    candidate *candidates = XL_NEW_ARRAY(arena, candidate, count);
    int owners = 0;
    for (int i = 0; i < count; i++)
        if (buffers[i]->first_call >= 0 && !take_over(buffers[i]))
            candidates[owners++] = (candidate){buffers[i], i};
    qsort(candidates, owners, sizeof *candidates, larger_first);
    xl_buffer **placed = XL_NEW_ARRAY(arena, xl_buffer *, owners);
    for (int i = 0; i < owners; i++) {
        xl_buffer *buffer = candidates[i].buffer;
        place(buffer, placed, i);
        buffer->parent = block;
        block->bytes = xl_max((int64_t)block->bytes, (int64_t)(buffer->offset + buffer->bytes));
    }
}
