// Brings stored elements into the machine's byte order and row-major order.
#include "worker/data/stored_array.h"

#include "core/memory.h"
#include "core/numbers.h"

static bool is_aligned(const xl_array *array, const void *address) {
    return (uintptr_t)address % xl_dtype_bytes(array->dtype) == 0;
}

bool xl_is_plain(const xl_stored_array *stored) {
    return !stored->big_endian && !stored->fortran_order && !stored->stride &&
           is_aligned(&stored->array, stored->array.data);
}

static int64_t fortran_index(const xl_shape *shape, int64_t row_major) {
    int64_t index = 0;
    for (int i = shape->rank - 1; i >= 0; i--) {
        index = index * shape->size[i] + row_major % shape->size[i];
        row_major /= shape->size[i];
    }
    return index;
}

static void copy_elements(const xl_stored_array *stored, int64_t first, int64_t count,
                          uint8_t *to) {
    const xl_array *array = &stored->array;
    const size_t width = xl_dtype_bytes(array->dtype);
    for (int64_t i = first; i < first + count; i++) {
        const uint8_t *from = (const uint8_t *)array->data +
                              width * (stored->fortran_order ? fortran_index(&array->shape, i) : i);
        for (size_t byte = 0; byte < width; byte++)
            *to++ = from[stored->big_endian ? width - 1 - byte : byte];
    }
}

const void *xl_stored_sample(const xl_stored_array *stored, int64_t index, void *buffer) {
    const xl_array *array = &stored->array;
    const int64_t count = xl_elements_from(array->shape, 1);
    if (stored->big_endian || stored->fortran_order) {
        copy_elements(stored, index * count, count, buffer);
        return buffer;
    }
    const int64_t bytes = count * (int64_t)xl_dtype_bytes(array->dtype);
    const char *sample = (const char *)array->data + index * xl_max(stored->stride, bytes);
    return is_aligned(array, sample) ? sample : memcpy(buffer, sample, bytes);
}

xl_status xl_make_plain(xl_arena *arena, const xl_stored_array *stored, const char *path,
                        xl_array *array) {
    *array = stored->array;
    if (xl_is_plain(stored))
        return XL_OK;
    void *copy = NULL;
    XL_TRY(xl_allocate_pages(arena, xl_array_bytes(array), path, &copy));
    copy_elements(stored, 0, xl_elements(array->shape), copy);
    array->data = copy;
    return XL_OK;
}
