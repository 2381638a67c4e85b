// Images in host memory, and the pool from which a loader thread takes memory for them.
#pragma once

#include "core/array.h"

// Plugin API:

// Channels-last. It may be a view of memory that others own: write only to one that you made.
typedef struct {
    xl_dtype dtype; // XL_U8, whose 0..255 stand for 0..1, or XL_F32; a class mask has any integers
    int32_t channels, height, width;
    int64_t stride; // bytes from one line to the next
    void *pixels;
} xl_image;

// One thread's. Its blocks are used again for each sample, so the steady state allocates nothing.
typedef struct xl_image_pool xl_image_pool;

// Not zeroed.
__attribute__((returns_nonnull)) void *xl_pool_take(xl_image_pool *pool, size_t bytes);
// Not zeroed, and without gaps between its lines.
xl_image xl_new_image(xl_image_pool *pool, xl_dtype dtype, int channels, int height, int width);
void *xl_image_line(const xl_image *image, int64_t line);
// In 0..1 if it was bytes. The image itself if it has floats already.
xl_image xl_image_as_floats(xl_image_pool *pool, xl_image image);

// Internal:

#define XL_POOL_ARRAY(pool, type, count) \
    ((type *)xl_pool_take(pool, sizeof(type) * (size_t)(count)))

typedef struct {
    int32_t top, left, height, width;
} xl_box;

xl_image_pool *xl_new_image_pool(xl_arena *arena);
// Takes back all memory: call it before each sample.
void xl_clear_pool(xl_image_pool *pool);
// Takes back what was taken since the mark, except the memory of those images, which may be NULL.
uint64_t xl_pool_mark(const xl_image_pool *pool);
void xl_pool_release(xl_image_pool *pool, uint64_t mark, const xl_image *kept,
                     const xl_image *also_kept);

int64_t xl_pixel_bytes(const xl_image *image);
xl_image xl_image_view(xl_image image, xl_box box);
// Between images of one type and size.
void xl_copy_image(const xl_image *from, const xl_image *to);
// From and to PyTorch's order, [channels, height, width]. One channel is a view of `planes`.
xl_image xl_image_from_planes(xl_image_pool *pool, xl_dtype dtype, xl_shape shape,
                              const void *planes);
void xl_image_to_planes(const xl_image *image, void *planes);
// Channels-last, without gaps.
void xl_image_to_pixels(const xl_image *image, void *pixels);
