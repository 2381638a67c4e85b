// Reads and writes NumPy's .npy files.
#pragma once

#include <stdio.h>

#include "core/files.h"
#include "worker/data/stored_array.h"

// By its first bytes, whatever it is named.
bool xl_is_npy(xl_bytes file);
// The array points into `file`.
xl_status xl_locate_npy(xl_arena *arena, const char *path, xl_bytes file, xl_stored_array *stored);
// A large file stays mapped, unless it is big-endian, Fortran-ordered or misaligned.
xl_status xl_read_npy(xl_arena *arena, const char *path, xl_array *array);
// The same for a file's contents, which the array may borrow.
xl_status xl_parse_npy(xl_arena *arena, const char *path, xl_bytes file, xl_array *array);
// Refuses bytes that look like channels-last images.
xl_status xl_check_channels_first(const char *path, const xl_array *inputs);
// For the fp32 values, in row-major order, that the caller then writes.
void xl_write_npy_header(FILE *file, xl_shape shape);
