// A Feistel network over the next power of four, applied again until the result is in range.
#include "core/permutation.h"

xl_permutation xl_make_permutation(xl_draw draw, int64_t count) {
    // A network over very few bits reaches only some of the orders.
    xl_permutation permutation = {.count = count, .half_bits = 4};
    while (((int64_t)1 << (2 * permutation.half_bits)) < count)
        permutation.half_bits++;
    for (int round = 0; round < XL_PERMUTATION_ROUNDS; round++)
        permutation.keys[round] = xl_random_word(draw, round);
    return permutation;
}

static uint64_t scramble(uint64_t half, uint32_t key) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const uint64_t product = (half ^ key) * golden_ratio;
    return (product ^ product >> 32) * golden_ratio;
}

int64_t xl_permute(const xl_permutation *permutation, int64_t position) {
    const int bits = permutation->half_bits;
    do {
        uint64_t left = (uint64_t)position >> bits;
        uint64_t right = (uint64_t)position - (left << bits);
        for (int round = 0; round < XL_PERMUTATION_ROUNDS; round++) {
            const uint64_t mixed = left ^ scramble(right, permutation->keys[round]) >> (64 - bits);
            left = right;
            right = mixed;
        }
        position = (int64_t)(left << bits | right);
    } while (position >= permutation->count);
    return position;
}
