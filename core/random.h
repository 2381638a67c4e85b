// Counter-based random numbers: a draw is a function of its coordinates, so there is no state.
// Changing anything here changes the result of every config.
#pragma once

// Philox needs no intrinsics, and their headers would treble the time to compile most files.
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include "core/numbers.h"

// Keeps the users of one seed apart. Random op number n of a graph uses XL_STREAM_OPS + n.
enum {
    XL_STREAM_INITIAL_WEIGHTS,
    XL_STREAM_EPOCH_ORDER,
    XL_STREAM_FAKE_DATA,
    XL_STREAM_GENERATION,
    XL_STREAM_MOVES = 128, // plus the crop or flip's place among its dataset's
    XL_STREAM_OPS = 256,
    XL_STREAM_TRANSFORMS = 1 << 30 // plus the place among a dataset's other random transforms
};

typedef struct {
    uint64_t seed;
    uint32_t stream;
    uint32_t time;   // step or epoch
    uint32_t sample; // position in the global order
} xl_draw;

typedef philox4x32_ctr_t xl_random_words;

// The words of elements 4 * block to 4 * block + 3.
XL_INLINE xl_random_words xl_random_block(xl_draw draw, uint32_t block) {
    const philox4x32_ctr_t counter = {{block, draw.sample, draw.time, draw.stream}};
    const philox4x32_key_t key = {{(uint32_t)draw.seed, (uint32_t)(draw.seed >> 32)}};
    return philox4x32(counter, key);
}

// Selects without indexing, so that a loop over elements vectorises.
XL_INLINE uint32_t xl_random_word(xl_draw draw, uint32_t element) {
    const xl_random_words words = xl_random_block(draw, element >> 2);
    const uint32_t low = element & 1 ? words.v[1] : words.v[0];
    const uint32_t high = element & 1 ? words.v[3] : words.v[2];
    return element & 2 ? high : low;
}

// Uniform in [0, 1).
XL_INLINE float xl_unit_interval(uint32_t word) {
    return (float)(int32_t)(word >> 8) * 0x1p-24F;
}
