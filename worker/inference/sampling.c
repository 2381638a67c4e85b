// Walks the cumulative distribution, in the order of the tokens' numbers.
#include "worker/inference/sampling.h"

#include <math.h>
#include <stdlib.h>

#include "core/arena.h"

// The distance below `best` of the k-th largest logit. Floats that are not negative have the order
// of their bits, so it is found one bit at a time, with no sorting.
static float gap_of_rank(const float *logits, int64_t count, float best, int64_t k) {
    if (k >= count)
        return INFINITY;
    float gap = 0;
    uint32_t found = 0;
    for (uint32_t bit = 1U << 30; bit; bit >>= 1) {
        float trial;
        memcpy(&trial, &(uint32_t){found | bit}, sizeof trial);
        int32_t closer = 0;
        for (int64_t i = 0; i < count; i++)
            closer += !(best - logits[i] >= trial);
        if (closer < k) {
            found |= bit;
            gap = trial;
        }
    }
    return gap;
}

static double weight_of(float gap, float widest_gap, double temperature) {
    return gap <= widest_gap ? exp(-gap / temperature) : 0;
}

static int32_t find_likeliest(const float *logits, int64_t count) {
    int32_t likeliest = 0;
    for (int32_t i = 1; i < count; i++)
        if (logits[i] > logits[likeliest])
            likeliest = i;
    return likeliest;
}

static int heaviest_first(const void *first, const void *second) {
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a < b) - (a > b);
}

int64_t xl_count_nucleus(const float *logits, int64_t count, double temperature, int64_t top_k,
                         double top_p) {
    if (top_p == 1 || temperature == 0)
        return top_k;
    const float best = logits[find_likeliest(logits, count)];
    const float widest_gap = gap_of_rank(logits, count, best, top_k);
    xl_arena *arena = xl_arena_new();
    double *weights = XL_NEW_ARRAY(arena, double, count);
    double total = 0;
    int64_t candidates = 0;
    for (int64_t i = 0; i < count; i++) {
        weights[candidates] = weight_of(best - logits[i], widest_gap, temperature);
        total += weights[candidates];
        // The best weighs 1, so all that are this light are past top_p, and need no sorting.
        candidates += weights[candidates] * (double)count >= 1 - top_p;
    }
    qsort(weights, candidates, sizeof *weights, heaviest_first);
    int64_t kept = 0;
    for (double left = top_p * total; left > 0 && kept < candidates; kept++)
        left -= weights[kept];
    xl_arena_free(arena);
    return kept;
}

int32_t xl_sample_token(const float *logits, int64_t count, double temperature, int64_t top_k,
                        xl_draw draw) {
    const int32_t likeliest = find_likeliest(logits, count);
    if (temperature == 0)
        return likeliest;
    const float best = logits[likeliest];
    const float widest_gap = gap_of_rank(logits, count, best, top_k);
    double total = 0;
    for (int32_t i = 0; i < count; i++)
        total += weight_of(best - logits[i], widest_gap, temperature);
    double left = total * xl_random_word(draw, 0) * 0x1p-32;
    for (int32_t i = 0; i < count; i++) {
        left -= weight_of(best - logits[i], widest_gap, temperature);
        if (left < 0)
            return i;
    }
    return likeliest;
}
