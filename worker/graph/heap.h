// Device memory, requested before any of it exists so that its total can be checked first.
#pragma once

#include "worker/device/backend.h"

typedef struct xl_buffer xl_buffer;
struct xl_buffer {
    xl_buffer *parent; // if it is part of another
    size_t offset, bytes;

    // Without a parent:
    xl_memory_kind kind;
    const void *constant;
    void (*fill)(const void *constant, void *contents); // if the constant only describes them
    void *address;

    // Scratch, which lives within one pass and gets its parent from the memory plan:
    bool scratch;
    int first_call, last_call;
    xl_buffer *may_overwrite; // shares that buffer's place, if its last call is this one's first
};

typedef struct {
    xl_arena *arena;
    XL_LIST(xl_buffer *) buffers;
    xl_buffer *scratch;               // shared by all steps, since they never run at once
    XL_LIST(struct xl_state *) state; // see state.h
} xl_heap;

xl_heap *xl_heap_new(xl_arena *arena);
xl_buffer *xl_heap_reserve(xl_heap *heap, xl_memory_kind kind, size_t bytes);
// `contents` must stay valid for as long as the heap.
xl_buffer *xl_heap_constant(xl_heap *heap, const void *contents, size_t bytes);
// A large constant, which `fill` writes only once the memory is known to suffice.
xl_buffer *xl_heap_computed(xl_heap *heap, size_t bytes,
                            void (*fill)(const void *context, void *contents), const void *context);
xl_buffer *xl_slice(xl_heap *heap, xl_buffer *parent, size_t offset, size_t bytes);

// What the heap adds to the device's use of memory.
double xl_heap_bytes(const xl_heap *heap, const xl_backend *backend);
xl_status xl_heap_allocate(xl_heap *heap, xl_device *device);
// Valid once the heap is allocated.
void *xl_address(const xl_buffer *buffer);
