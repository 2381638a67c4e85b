// A list of blocks, each at least twice the last, of which only the largest outlives a sample.
#include "worker/data/scratch.h"

#include <stdlib.h>

#include "core/numbers.h"
#include "core/text.h"

enum { LINE = 64 };

// Takes up the first line of its memory.
typedef struct xl_scratch_block {
    struct xl_scratch_block *older;
    size_t bytes;
} block;

xl_status xl_take_scratch(xl_scratch_memory *scratch, size_t bytes, void **memory) {
    const size_t needed = xl_round_up((int64_t)bytes, LINE) + LINE;
    if (!scratch->newest || scratch->used + needed > scratch->newest->bytes) {
        const size_t size = LINE + needed + (scratch->newest ? 2 * scratch->newest->bytes : 0);
        block *added = aligned_alloc(LINE, size);
        if (!added)
            return xl_fail(XL_FAILED, "there is no memory for %s more: lower num_workers",
                           xl_bytes_text((double)size).text);
        *added = (block){scratch->newest, size};
        *scratch = (xl_scratch_memory){added, LINE};
    }
    *memory = (char *)scratch->newest + scratch->used;
    scratch->used += needed;
    return XL_OK;
}

static void free_blocks(block *newest) {
    while (newest) {
        block *older = newest->older;
        free(newest);
        newest = older;
    }
}

void xl_reuse_scratch(xl_scratch_memory *scratch) {
    if (!scratch->newest)
        return;
    free_blocks(scratch->newest->older);
    scratch->newest->older = NULL;
    scratch->used = LINE;
}

void xl_free_scratch(xl_scratch_memory *scratch) {
    free_blocks(scratch->newest);
    *scratch = (xl_scratch_memory){0};
}
