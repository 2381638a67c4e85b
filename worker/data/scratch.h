// Memory for the work on one sample, which a thread takes again for the next without allocating.
#pragma once

#include <stddef.h>

#include "core/status.h"

// Zeroed, it is empty.
typedef struct xl_scratch_memory {
    struct xl_scratch_block *newest;
    size_t used; // of the newest block
} xl_scratch_memory;

// Aligned to a cache line, with one more after it that vector code may read and write.
xl_status xl_take_scratch(xl_scratch_memory *scratch, size_t bytes, void **memory);
// Ends the use of all that was taken.
void xl_reuse_scratch(xl_scratch_memory *scratch);
void xl_free_scratch(xl_scratch_memory *scratch);
