// Writes a large file past the page cache, where the file system allows it. Filling the cache takes
// more processor time than all the rest of a save, and pushes the training data out of it.
#pragma once

#include <stdint.h>

#include "core/arena.h"

typedef struct {
    int file;
    uint8_t *block;
    size_t filled;
} xl_direct_output;

// `file` is open for writing, and empty.
xl_status xl_open_direct_output(xl_arena *arena, int file, xl_direct_output *output);
// Both set errno if they fail.
bool xl_write_direct(xl_direct_output *output, const void *data, size_t bytes);
bool xl_flush_direct(xl_direct_output *output);
