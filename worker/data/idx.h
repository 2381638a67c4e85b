// Reads the IDX files of MNIST and its relatives.
#pragma once

#include "core/array.h"

// An array of bytes with `rank` dimensions. A path that ends in .gz is unpacked.
xl_status xl_read_idx(xl_arena *arena, const char *path, int rank, xl_array *array);
