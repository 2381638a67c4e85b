// Walks the cumulative distribution, in the order of the tokens' numbers.
#include "worker/inference/sampling.h"

#include <math.h>

// The distance below `best` of the k-th largest logit. Floats that are not negative have the order
// of their bits, so it is found one bit at a time, with no sorting.
static float gap_of_rank(const float *logits, int64_t count, float best, int64_t k) {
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

int32_t xl_sample_token(const float *logits, int64_t count, double temperature, int64_t top_k,
                        xl_draw draw) {
    int32_t likeliest = 0;
    for (int32_t i = 1; i < count; i++)
        if (logits[i] > logits[likeliest])
            likeliest = i;
    if (temperature == 0)
        return likeliest;
    const float best = logits[likeliest];
    const float widest_gap = top_k < count ? gap_of_rank(logits, count, best, top_k) : INFINITY;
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
