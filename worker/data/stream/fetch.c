// Reads a sample for a loader thread. Of an image file it decodes only what the transforms will
// use, unless there is room to keep all of it.
#include "worker/data/stream/state.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/memory.h"
#include "worker/data/images/picture.h"

typedef struct {
    xl_picture picture; // without its file
    int variant, shrink;
    uint8_t pixels[];
} kept_image;

// Nothing is ever dropped: under a shuffled order, no image is likelier to come next than another.
struct xl_image_cache {
    _Atomic int64_t room;
    int64_t count;
    _Atomic(kept_image *) images[];
};

static void free_images(void *resource) {
    xl_image_cache *cache = resource;
    for (int64_t i = 0; i < cache->count; i++)
        free(cache->images[i]);
}

xl_status xl_open_image_cache(xl_arena *arena, int64_t samples, double bytes,
                              xl_image_cache **cache) {
    XL_TRY(xl_allocate_pages(arena, sizeof **cache + samples * sizeof(void *), "the image cache",
                             (void **)cache));
    (*cache)->room = (int64_t)bytes;
    (*cache)->count = samples;
    xl_arena_defer(arena, free_images, *cache);
    return XL_OK;
}

static xl_picture_part wanted_part(const xl_stream *stream, const xl_picture *picture, int variant,
                                   xl_draw draw, xl_image_pool *pool) {
    if (stream->decodes_whole)
        return xl_whole_picture(picture, 1);
    const xl_region region = xl_chain_region(
        &stream->chains[variant], draw, (int32_t)picture->height, (int32_t)picture->width, pool);
    int shrink = 1;
    while (stream->scales_decoding && picture->is_jpeg && shrink < 8 &&
           region.scale * 2 * shrink <= 1)
        shrink *= 2;
    const xl_picture_part whole = xl_whole_picture(picture, shrink);
    const xl_box box = region.box;
    const int64_t left = xl_min(box.left / shrink, whole.width - 1);
    const int64_t top = xl_min(box.top / shrink, whole.height - 1);
    return (xl_picture_part){left, top,
                             xl_max(xl_divide_up(box.left + box.width, shrink) - left, 1),
                             xl_max(xl_divide_up(box.top + box.height, shrink) - top, 1), shrink};
}

static xl_image image_of(xl_pixels pixels) {
    return (xl_image){
        XL_U8,         XL_PICTURE_COLOURS, (int32_t)pixels.height, (int32_t)pixels.width,
        pixels.stride, pixels.data};
}

static xl_image kept_part(const kept_image *kept, xl_picture_part part) {
    const int64_t stride =
        xl_whole_picture(&kept->picture, kept->shrink).width * XL_PICTURE_COLOURS;
    uint8_t *corner = (uint8_t *)kept->pixels + part.top * stride + part.left * XL_PICTURE_COLOURS;
    return image_of((xl_pixels){corner, part.width, part.height, stride});
}

// Leaves `kept` NULL if there is no room.
static xl_status keep(xl_image_cache *cache, int64_t index, const xl_picture *picture, int variant,
                      int shrink, xl_scratch_memory *scratch, kept_image **kept) {
    enum { SLACK = 64 }; // vector code may read past an image's end
    const xl_picture_part whole = xl_whole_picture(picture, shrink);
    const int64_t bytes = whole.width * whole.height * XL_PICTURE_COLOURS + SLACK;
    if (cache->room < bytes || atomic_fetch_sub(&cache->room, bytes) < bytes)
        return XL_OK;
    xl_pixels pixels;
    XL_TRY(xl_decode_picture(picture, whole, scratch, &pixels));
    kept_image *added = malloc(sizeof *added + bytes);
    if (!added)
        return XL_OK;
    *added = (kept_image){*picture, variant, shrink};
    const xl_image from = image_of(pixels);
    xl_image_to_pixels(&from, added->pixels);
    if (atomic_compare_exchange_strong(&cache->images[index], &(kept_image *){NULL}, added))
        *kept = added;
    else
        free(added); // two batches in the ring have this sample
    return XL_OK;
}

static xl_status decode(const xl_stream *stream, int64_t index, const xl_picture *picture,
                        xl_picture_part part, xl_sample *sample, xl_image *image) {
    kept_image *kept = NULL;
    if (stream->cache && !stream->cache->images[index])
        XL_TRY(keep(stream->cache, index, picture, sample->variant, part.shrink, sample->scratch,
                    &kept));
    xl_pixels pixels = {0};
    if (!kept)
        XL_TRY(xl_decode_picture(picture, part, sample->scratch, &pixels));
    *image = kept ? kept_part(kept, part) : image_of(pixels);
    return XL_OK;
}

// With Pillow's weights, for a dataset whose images have one channel.
static xl_image as_grey(const xl_image *colours, xl_image_pool *pool) {
    const xl_image grey = xl_new_image(pool, XL_U8, 1, colours->height, colours->width);
    for (int32_t y = 0; y < grey.height; y++) {
        const uint8_t *from = xl_image_line(colours, y);
        uint8_t *to = xl_image_line(&grey, y);
        for (int32_t x = 0; x < grey.width; x++, from += XL_PICTURE_COLOURS)
            to[x] = (from[0] * 19595 + from[1] * 38470 + from[2] * 7471 + 0x8000) >> 16;
    }
    return grey;
}

static xl_status read_sample(const xl_stream *stream, int64_t index, xl_sample *sample) {
    XL_TRY(xl_read_sample(&stream->samples, index, sample));
    if (sample->variant >= 0 && sample->variant < stream->variants &&
        (sample->image.data || sample->input.data))
        return XL_OK;
    return xl_name_bad_sample(xl_fail(XL_BAD_INPUT, "has no input, or an unknown variant"),
                              &stream->samples, index);
}

xl_status xl_fetch_sample(const xl_stream *stream, int64_t index, xl_draw draw, xl_workbench *bench,
                          xl_sample *sample, xl_image *image, xl_source_part *source) {
    const kept_image *kept = stream->cache ? stream->cache->images[index] : NULL;
    xl_picture picture = kept ? kept->picture : (xl_picture){0};
    xl_picture_part part = {0};
    if (kept)
        part = wanted_part(stream, &picture, kept->variant, draw, bench->pool);
    const bool hit = kept && part.shrink == kept->shrink;
    *sample = (xl_sample){.scratch = &bench->scratch, .variant = kept ? kept->variant : 0};
    if (hit && stream->samples.targets.data)
        sample->target = xl_array_row(&stream->samples.targets, index);
    else
        XL_TRY(read_sample(stream, index, sample));
    if (hit) {
        *image = kept_part(kept, part);
    } else if (sample->image.data) {
        XL_TRY(xl_blame_picture(xl_open_picture(sample->image, &picture), &stream->samples, index));
        part = wanted_part(stream, &picture, sample->variant, draw, bench->pool);
        XL_TRY(xl_blame_picture(decode(stream, index, &picture, part, sample, image),
                                &stream->samples, index));
    } else {
        return XL_OK;
    }
    if (stream->collation.input.size[0] == 1)
        *image = as_grey(image, bench->pool);
    *source = (xl_source_part){(int32_t)picture.height, (int32_t)picture.width, 1.0 / part.shrink,
                               (int32_t)part.top, (int32_t)part.left};
    return XL_OK;
}
