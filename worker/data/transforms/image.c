// The pool of image memory, and copies between layouts.
#include "worker/data/transforms/image.h"

#include <stdlib.h>

#include "core/quota.h"
#include "worker/data/transforms/pixels.h"

typedef struct {
    char *memory;
    size_t bytes;
    uint64_t taken_at; // 0 if it is free
} block;

struct xl_image_pool {
    xl_arena *arena; // its own, since the pool grows in another thread
    XL_LIST(block) blocks;
    uint64_t takings;
};

static void free_pool(void *resource) {
    const xl_image_pool *pool = resource;
    for (int i = 0; i < pool->blocks.count; i++)
        free(pool->blocks.items[i].memory);
    xl_arena_free(pool->arena);
}

xl_image_pool *xl_new_image_pool(xl_arena *arena) {
    xl_image_pool *pool = XL_NEW(arena, xl_image_pool);
    pool->arena = xl_arena_new();
    xl_arena_defer(arena, free_pool, pool);
    return pool;
}

// The smallest free block that is large enough, or else the largest.
static block *best_block(xl_image_pool *pool, size_t bytes) {
    block *best = NULL;
    for (int i = 0; i < pool->blocks.count; i++) {
        block *each = &pool->blocks.items[i];
        if (each->taken_at)
            continue;
        if (!best || (best->bytes < bytes ? each->bytes > best->bytes
                                          : each->bytes >= bytes && each->bytes < best->bytes))
            best = each;
    }
    if (best)
        return best;
    XL_PUSH(pool->arena, pool->blocks, (block){0});
    return &pool->blocks.items[pool->blocks.count - 1];
}

void *xl_pool_take(xl_image_pool *pool, size_t bytes) {
    enum { CACHE_LINE = 64 };
    block *chosen = best_block(pool, bytes);
    if (!chosen->memory || chosen->bytes < bytes) {
        free(chosen->memory);
        chosen->bytes = xl_round_up((int64_t)(bytes + bytes / 4 + 1), CACHE_LINE);
        chosen->memory = aligned_alloc(CACHE_LINE, chosen->bytes);
    }
    if (!chosen->memory)
        xl_exit_for_lack_of_memory();
    chosen->taken_at = ++pool->takings;
    return chosen->memory;
}

uint64_t xl_pool_mark(const xl_image_pool *pool) {
    return pool->takings;
}

static bool holds(const block *each, const xl_image *image) {
    return image && (uintptr_t)image->pixels - (uintptr_t)each->memory < each->bytes;
}

void xl_pool_release(xl_image_pool *pool, uint64_t mark, const xl_image *kept,
                     const xl_image *also_kept) {
    for (int i = 0; i < pool->blocks.count; i++) {
        block *each = &pool->blocks.items[i];
        if (each->taken_at > mark && !holds(each, kept) && !holds(each, also_kept))
            each->taken_at = 0;
    }
}

void xl_clear_pool(xl_image_pool *pool) {
    xl_pool_release(pool, 0, NULL, NULL);
}

int64_t xl_pixel_bytes(const xl_image *image) {
    return image->channels * (int64_t)xl_dtype_bytes(image->dtype);
}

static xl_image packed_at(xl_image image, void *pixels) {
    image.stride = image.width * xl_pixel_bytes(&image);
    image.pixels = pixels;
    return image;
}

xl_image xl_new_image(xl_image_pool *pool, xl_dtype dtype, int channels, int height, int width) {
    xl_image image = packed_at((xl_image){dtype, channels, height, width}, NULL);
    image.pixels = xl_pool_take(pool, image.stride * height);
    return image;
}

void *xl_image_line(const xl_image *image, int64_t line) {
    return (char *)image->pixels + line * image->stride;
}

xl_image xl_image_view(xl_image image, xl_box box) {
    image.pixels = (char *)xl_image_line(&image, box.top) + box.left * xl_pixel_bytes(&image);
    image.height = box.height;
    image.width = box.width;
    return image;
}

void xl_copy_image(const xl_image *from, const xl_image *to) {
    const int64_t bytes = from->width * xl_pixel_bytes(from);
    for (int line = 0; line < from->height; line++)
        memcpy(xl_image_line(to, line), xl_image_line(from, line), bytes);
}

void xl_image_to_pixels(const xl_image *image, void *pixels) {
    const xl_image packed = packed_at(*image, pixels);
    xl_copy_image(image, &packed);
}

// Element i of channel c lies at i * steps[0] + c * steps[1], in elements of that size.
XL_INLINE void reorder(char *restrict to, const int64_t to_steps[2], const char *restrict from,
                       const int64_t from_steps[2], int64_t width, int64_t channels, int64_t size) {
    for (int64_t i = 0; i < width; i++)
        for (int64_t c = 0; c < channels; c++)
            memcpy(to + (i * to_steps[0] + c * to_steps[1]) * size,
                   from + (i * from_steps[0] + c * from_steps[1]) * size, size);
}

XL_INLINE void transpose(const xl_image *image, char *planes, bool to_planes, int64_t channels,
                         int64_t size) {
    const int64_t width = image->width;
    const int64_t mixed[] = {channels, 1};
    const int64_t apart[] = {1, width * image->height};
    for (int y = 0; y < image->height; y++, planes += width * size)
        if (to_planes)
            reorder(planes, apart, xl_image_line(image, y), mixed, width, channels, size);
        else
            reorder(xl_image_line(image, y), mixed, planes, apart, width, channels, size);
}

// The usual counts are constants, so that those loops vectorise.
XL_VECTORISED static void change_layout(const xl_image *image, void *planes, bool to_planes) {
    const int64_t size = (int64_t)xl_dtype_bytes(image->dtype);
    if (image->channels == 3 && size == 1)
        transpose(image, planes, to_planes, 3, 1);
    else if (image->channels == 3 && size == 4)
        transpose(image, planes, to_planes, 3, 4);
    else if (size == 1)
        transpose(image, planes, to_planes, image->channels, 1);
    else if (size == 4)
        transpose(image, planes, to_planes, image->channels, 4);
    else
        transpose(image, planes, to_planes, image->channels, size);
}

xl_image xl_image_from_planes(xl_image_pool *pool, xl_dtype dtype, xl_shape shape,
                              const void *planes) {
    const int height = (int)shape.size[shape.rank - 2];
    const int width = (int)shape.size[shape.rank - 1];
    const int channels = (int)(xl_elements(shape) / height / width);
    if (channels == 1)
        return packed_at((xl_image){dtype, 1, height, width}, (void *)planes);
    const xl_image image = xl_new_image(pool, dtype, channels, height, width);
    change_layout(&image, (void *)planes, false);
    return image;
}

void xl_image_to_planes(const xl_image *image, void *planes) {
    if (image->channels == 1)
        xl_image_to_pixels(image, planes);
    else
        change_layout(image, planes, true);
}
