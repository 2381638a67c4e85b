// Reads NumPy's .npy files.
#pragma once

#include "core/array.h"

// Maps the file. Only a big-endian, Fortran-ordered or misaligned one is copied.
xl_status xl_read_npy(xl_arena *arena, const char *path, xl_array *array);
