// An IDX file is two zero bytes, a type, a rank, big-endian sizes, and the elements.
#include "worker/data/idx.h"

#include <endian.h>
#include <string.h>

#include "core/files.h"

xl_status xl_read_idx(xl_arena *arena, const char *path, int rank, xl_array *array) {
    xl_bytes file;
    XL_TRY(xl_has_suffix(path, ".gz") ? xl_read_gzip(arena, path, &file)
                                      : xl_load_file(arena, path, &file));
    const uint8_t magic[] = {0, 0, 8, (uint8_t)rank};
    const size_t header_bytes = sizeof magic + rank * sizeof(uint32_t);
    if (file.size < header_bytes || memcmp(file.data, magic, sizeof magic) != 0)
        return xl_fail(
            XL_BAD_INPUT,
            "%s is not an IDX file of bytes with %d dimension%s: copy or download it again", path,
            rank, rank == 1 ? "" : "s");
    *array = (xl_array){XL_U8, {.rank = rank}, file.data + header_bytes};
    for (int i = 0; i < rank; i++) {
        uint32_t size = 0;
        memcpy(&size, file.data + sizeof magic + i * sizeof size, sizeof size);
        array->shape.size[i] = be32toh(size);
    }
    if (xl_array_bytes(array) != file.size - header_bytes)
        return xl_fail(XL_BAD_INPUT,
                       "%s is damaged or cut short: its header promises %s, but %zu bytes follow; "
                       "copy or download it again",
                       path, xl_shape_text(array->shape).text, file.size - header_bytes);
    return XL_OK;
}
