// A keyed shuffle of 0..count-1 that answers for any position without storing the order.
#pragma once

#include "core/random.h"

enum { XL_PERMUTATION_ROUNDS = 12 };

typedef struct {
    int64_t count;
    int half_bits;
    uint32_t keys[XL_PERMUTATION_ROUNDS];
} xl_permutation;

xl_permutation xl_make_permutation(xl_draw draw, int64_t count);
int64_t xl_permute(const xl_permutation *permutation, int64_t position);
