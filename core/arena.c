// An arena is a stack of heap blocks, each with an optional release function.
#include "core/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/quota.h"
#include "core/sanitizers.h"

typedef struct block {
    struct block *previous;
    void (*release)(void *);
    void *resource;
    max_align_t contents[];
} block;

struct xl_arena {
    block *top;
};

static void *checked(void *memory) {
    if (!memory)
        xl_exit_for_lack_of_memory();
    return memory;
}

xl_arena *xl_arena_new(void) {
    return checked(calloc(1, sizeof(xl_arena)));
}

void xl_arena_free(xl_arena *arena) {
    while (arena && arena->top) {
        block *top = arena->top;
        arena->top = top->previous;
        if (top->release)
            top->release(top->resource);
        free(top);
    }
    free(arena);
}

void *xl_alloc(xl_arena *arena, size_t bytes) {
    block *added = checked(calloc(1, sizeof(block) + XL_REDZONE + bytes));
    ASAN_POISON_MEMORY_REGION(added->contents, XL_REDZONE);
    added->previous = arena->top;
    arena->top = added;
    return (char *)added->contents + XL_REDZONE;
}

void xl_arena_defer(xl_arena *arena, void (*release)(void *), void *resource) {
    xl_alloc(arena, 0);
    arena->top->release = release;
    arena->top->resource = resource;
}

static void free_child(void *arena) {
    xl_arena_free(arena);
}

xl_arena *xl_child_arena(xl_arena *parent) {
    xl_arena *child = xl_arena_new();
    xl_arena_defer(parent, free_child, child);
    return child;
}

void *xl_duplicate(xl_arena *arena, const void *source, size_t bytes) {
    return memcpy(xl_alloc(arena, bytes), source, bytes);
}

char *xl_format(xl_arena *arena, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    xl_arena_defer(arena, free, checked(length < 0 ? NULL : text));
    return text;
}

void *xl_list_reserve(xl_arena *arena, void *items, int count, size_t item_bytes) {
    const bool full = (count & (count - 1)) == 0; // capacities are powers of two
    const size_t used = (size_t)count * item_bytes;
    if (full) {
        char *grown = xl_alloc(arena, count ? 2 * used : item_bytes);
        ASAN_POISON_MEMORY_REGION(grown + used, used);
        items = count ? memcpy(grown, items, used) : grown;
    }
    ASAN_UNPOISON_MEMORY_REGION((char *)items + used, item_bytes);
    return items;
}
