// The two passes of a resize over bytes, in integers, so that every processor gives the same bits.
#pragma once

#include "worker/data/transforms/image.h"

enum { XL_TAP_GROUP = 4 };

// Output i is the sum of counts[i] inputs from firsts[i] on, each times its weight.
typedef struct {
    int32_t outputs;
    int32_t width; // of a row of weights: a multiple of XL_TAP_GROUP, filled up with zeros
    const int32_t *firsts, *counts;
    const float *weights; // for images of floats
    const int16_t *fixed; // for bytes: the weights times 2^precision
    int precision;
} xl_taps;

void xl_resize_bytes_across(const xl_image *from, const xl_image *to, const xl_taps *taps);
// `from` starts at input line `top`.
void xl_resize_bytes_down(const xl_image *from, int32_t top, const xl_image *to,
                          const xl_taps *taps);
