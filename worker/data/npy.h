// Reads and writes NumPy's .npy files.
#pragma once

#include <stdio.h>

#include "core/array.h"

// A large file stays mapped, unless it is big-endian, Fortran-ordered or misaligned.
xl_status xl_read_npy(xl_arena *arena, const char *path, xl_array *array);
// For the fp32 values, in row-major order, that the caller then writes.
void xl_write_npy_header(FILE *file, xl_shape shape);
