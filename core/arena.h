// Arenas own bookkeeping memory and release resources together, in reverse order of acquisition.
//
// These allocations are small, and end the process if it has no memory left at all. Anything whose
// size comes from the user's data or model goes through core/memory.h, which returns a status.
#pragma once

#include <stddef.h>

#include "core/status.h"

// Plugin API:

typedef struct xl_arena xl_arena;

xl_arena *xl_arena_new(void);
void xl_arena_free(xl_arena *arena);
// Calls release(resource) when the arena is freed.
void xl_arena_defer(xl_arena *arena, void (*release)(void *), void *resource);

// Zeroed.
__attribute__((returns_nonnull)) void *xl_alloc(xl_arena *arena, size_t bytes);
__attribute__((returns_nonnull)) void *xl_duplicate(xl_arena *arena, const void *source,
                                                    size_t bytes);
__attribute__((returns_nonnull)) XL_PRINTF(2) char *xl_format(xl_arena *arena, const char *format,
                                                              ...);

#define XL_NEW(arena, type) ((type *)xl_alloc(arena, sizeof(type)))
#define XL_NEW_ARRAY(arena, type, count) ((type *)xl_alloc(arena, sizeof(type) * (size_t)(count)))
#define XL_COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

// A growing array. Zeroed, it is empty. A push may move the items.
#define XL_LIST(type) \
    struct {          \
        type *items;  \
        int count;    \
    }
#define XL_PUSH(arena, list, ...)                                                         \
    do {                                                                                  \
        __typeof__(*(list).items) pushed = __VA_ARGS__;                                   \
        (list).items = xl_list_reserve(arena, (list).items, (list).count, sizeof pushed); \
        (list).items[(list).count++] = pushed;                                            \
    } while (0)

__attribute__((returns_nonnull)) void *xl_list_reserve(xl_arena *arena, void *items, int count,
                                                       size_t item_bytes);

// Internal:

// An arena that `parent` frees, for another thread to use meanwhile.
xl_arena *xl_child_arena(xl_arena *parent);
