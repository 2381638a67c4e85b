// Fingerprints of data that is never whole in memory.
#pragma once

#include "core/array.h"

enum { XL_FINGERPRINT_BLOCK_BYTES = 64 << 10 };

// Gives up to a block of the array's bytes. Offsets only grow.
typedef const void *xl_block_reader(void *context, int64_t offset, int64_t bytes);

// Equals the xl_array_fingerprint of the same contents. Does not read `array->data`.
uint64_t xl_fingerprint_blocks(const xl_array *array, uint64_t seed, xl_block_reader *read,
                               void *context);

static inline uint64_t xl_mix_fingerprints(uint64_t first, uint64_t second) {
    return xl_array_fingerprint(&(xl_array){XL_U64, XL_SHAPE(1), &second}, first);
}
