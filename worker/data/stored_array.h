// Arrays as files hold them: in either byte order or memory order, unaligned, or among other data.
#pragma once

#include "core/array.h"

typedef struct {
    xl_array array;
    bool big_endian, fortran_order;
    int64_t stride; // bytes from one sample to the next; 0 if nothing lies between them
} xl_stored_array;

// Bytes in two or more dimensions are an image, whose 0..255 stand for 0..1. A row of them is
// counts.
static inline bool xl_is_image_sample(xl_dtype dtype, xl_shape sample) {
    return dtype == XL_U8 && sample.rank >= 2;
}

// Whether `array` can be used as it is.
bool xl_is_plain(const xl_stored_array *stored);
// One sample's elements: in place if they are plain there, or else in `buffer`.
const void *xl_stored_sample(const xl_stored_array *stored, int64_t index, void *buffer);
// For an array without a stride. Copies it unless it is plain.
xl_status xl_make_plain(xl_arena *arena, const xl_stored_array *stored, const char *path,
                        xl_array *array);
