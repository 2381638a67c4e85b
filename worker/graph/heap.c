// Collects requests for device memory and fulfils them.
#include "worker/graph/heap.h"

#include "core/memory.h"

xl_heap *xl_heap_new(xl_arena *arena) {
    xl_heap *heap = XL_NEW(arena, xl_heap);
    heap->arena = arena;
    heap->scratch = xl_heap_reserve(heap, XL_DEVICE_MEMORY, 0);
    return heap;
}

xl_buffer *xl_heap_reserve(xl_heap *heap, xl_memory_kind kind, size_t bytes) {
    xl_buffer *buffer = XL_NEW(heap->arena, xl_buffer);
    buffer->kind = kind;
    buffer->bytes = bytes;
    XL_PUSH(heap->arena, heap->buffers, buffer);
    return buffer;
}

xl_buffer *xl_heap_constant(xl_heap *heap, const void *contents, size_t bytes) {
    // Inputs and labels may read the same tokens, and the parts of a split the same dataset.
    for (int i = 0; bytes >= 1 << 16 && i < heap->buffers.count; i++) {
        xl_buffer *earlier = heap->buffers.items[i];
        if (earlier->constant == contents && earlier->bytes == bytes && !earlier->fill)
            return earlier;
    }
    xl_buffer *buffer = xl_heap_reserve(heap, XL_CONSTANT_MEMORY, bytes);
    buffer->constant = contents;
    return buffer;
}

xl_buffer *xl_heap_computed(xl_heap *heap, size_t bytes,
                            void (*fill)(const void *context, void *contents),
                            const void *context) {
    xl_buffer *buffer = xl_heap_reserve(heap, XL_CONSTANT_MEMORY, bytes);
    buffer->constant = context;
    buffer->fill = fill;
    return buffer;
}

xl_buffer *xl_slice(xl_heap *heap, xl_buffer *parent, size_t offset, size_t bytes) {
    xl_buffer *slice = XL_NEW(heap->arena, xl_buffer);
    *slice = (xl_buffer){.parent = parent, .offset = offset, .bytes = bytes};
    return slice;
}

double xl_heap_bytes(const xl_heap *heap, const xl_backend *backend) {
    const xl_memory_kind free_kind =
        backend->shares_host_memory ? XL_CONSTANT_MEMORY : XL_MAILBOX_MEMORY;
    double bytes = 0;
    for (int i = 0; i < heap->buffers.count; i++)
        if (heap->buffers.items[i]->kind != free_kind)
            bytes += (double)heap->buffers.items[i]->bytes;
    return bytes;
}

xl_status xl_heap_allocate(xl_heap *heap, xl_device *device) {
    for (int i = 0; i < heap->buffers.count; i++) {
        xl_buffer *buffer = heap->buffers.items[i];
        if (buffer->bytes > 0 && buffer->fill) {
            void *contents = NULL;
            XL_TRY(xl_allocate_pages(heap->arena, buffer->bytes, "the step", &contents));
            buffer->fill(buffer->constant, contents);
            buffer->constant = contents;
        }
        if (buffer->bytes > 0)
            XL_TRY(device->backend->allocate(device, buffer->kind, buffer->bytes, buffer->constant,
                                             &buffer->address));
    }
    return XL_OK;
}

void *xl_address(const xl_buffer *buffer) {
    return buffer->parent ? (char *)xl_address(buffer->parent) + buffer->offset : buffer->address;
}
