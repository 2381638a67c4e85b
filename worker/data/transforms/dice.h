// The draws of host transforms: successive words of one Philox sequence.
#pragma once

#include "core/random.h"
#include "worker/data/transforms/pixels.h"

struct xl_dice {
    xl_draw draw;
    uint32_t used; // words
    bool without_chance;
};

// Each in [0, 1).
void xl_draw_uniforms(xl_dice *dice, float *values, int64_t count);
// A permutation of 0 to count - 1.
void xl_draw_order(xl_dice *dice, int32_t *order, int count);
// An index, with a chance in proportion to its weight; all are equal if `weights` is NULL.
int xl_draw_weighted(xl_dice *dice, const double *weights, int count);
// Shares of 1, from the symmetric Dirichlet distribution. Of two, each is Beta(alpha, alpha).
void xl_draw_shares(xl_dice *dice, double alpha, float *shares, int count);

// With the draws that the device makes for that move.
xl_placed_move xl_draw_move(const xl_dice *dice, const xl_moves *moves, int index);
// A random crop becomes the central one, and a random flip none.
void xl_remove_chance(xl_moves *moves);
