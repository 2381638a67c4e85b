// Unpacks a whole gzip file. It may have several members, as `cat` and bgzip leave it.
#include <endian.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>

#include "core/activity.h"
#include "core/files.h"
#include "core/memory.h"
#include "core/numbers.h"
#include "core/quota.h"

enum { LARGEST_RATIO = 1032, USUAL_RATIO = 4 }; // of deflate

typedef struct {
    const char *path;
    struct libdeflate_decompressor *library;
    xl_arena *room; // holds `data`
    uint8_t *data;
    size_t size, capacity;
} unpacking;

static void release(void *resource) {
    const unpacking *self = resource;
    libdeflate_free_decompressor(self->library);
    xl_arena_free(self->room);
}

static xl_status make_room(unpacking *self, size_t capacity) {
    xl_arena *earlier = self->room;
    uint8_t *data = NULL;
    self->room = xl_arena_new();
    const xl_status status = xl_allocate_pages(self->room, capacity, self->path, (void **)&data);
    if (status == XL_OK && self->size)
        memcpy(data, self->data, self->size);
    xl_arena_free(earlier);
    self->data = data;
    self->capacity = capacity;
    return status;
}

// The file ends with the size of its last member, modulo 4 GiB, which is usually that of the whole.
static size_t stated_size(xl_bytes packed) {
    uint32_t size = 0;
    if (packed.size >= sizeof size)
        memcpy(&size, packed.data + packed.size - sizeof size, sizeof size);
    return le32toh(size) / LARGEST_RATIO <= packed.size ? le32toh(size) : 0;
}

static xl_status unpack(unpacking *self, xl_bytes packed) {
    XL_TRY(make_room(self, stated_size(packed)));
    for (size_t done = 0; done < packed.size;) {
        size_t taken = 0;
        size_t given = 0;
        const enum libdeflate_result result = libdeflate_gzip_decompress_ex(
            self->library, packed.data + done, packed.size - done, self->data + self->size,
            self->capacity - self->size, &taken, &given);
        xl_note_progress();
        if (result == LIBDEFLATE_SUCCESS) {
            done += taken;
            self->size += given;
        } else if (result == LIBDEFLATE_INSUFFICIENT_SPACE &&
                   self->capacity / LARGEST_RATIO <= packed.size) {
            XL_TRY(make_room(
                self, xl_max(2 * (int64_t)self->capacity, USUAL_RATIO * (int64_t)packed.size)));
        } else {
            return xl_fail(XL_BAD_INPUT, "%s is damaged or cut short: copy or download it again",
                           self->path);
        }
    }
    return XL_OK;
}

xl_status xl_read_gzip(xl_arena *arena, const char *path, xl_bytes *contents) {
    xl_bytes packed;
    XL_TRY(xl_map_file(arena, path, &packed));
    unpacking *self = XL_NEW(arena, unpacking);
    *self = (unpacking){path, libdeflate_alloc_decompressor()};
    if (!self->library)
        xl_exit_for_lack_of_memory();
    xl_arena_defer(arena, release, self);
    XL_TRY(unpack(self, packed));
    madvise((void *)packed.data, packed.size, MADV_DONTNEED);
    *contents = (xl_bytes){self->data, self->size};
    return XL_OK;
}
