// Cuts a flat gradient buffer into the pieces that are reduced as the backward pass fills it.
#pragma once

#include <stdint.h>

typedef struct {
    int64_t begin, end; // elements
} xl_bucket;

typedef struct {
    int64_t total;  // elements of the whole buffer
    int64_t issued; // elements already in a bucket
} xl_bucket_cutter;

// Told that the first `complete` elements are final, gives the next bucket if one is worth
// sending. Whatever is left always goes once `complete` is the total.
bool xl_next_bucket(xl_bucket_cutter *cutter, int64_t complete, xl_bucket *bucket);
