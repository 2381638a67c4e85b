// What the schedulers that move between bounds share.
#pragma once

#include <math.h>

#include "worker/optim/scheduler.h"

enum { XL_ALONG_COSINE, XL_ALONG_LINE };

#define XL_ANNEAL_STRATEGY(state)                                                      \
    XL_CHOICE(state, anneal_strategy, "The curve", .words = XL_WORDS("cos", "linear"), \
              .fallback = "cos")

#define XL_MOMENTUM_CYCLE(state, low, high)                                                   \
    XL_FLAG(state, cycle_momentum, "Moves the momentum, or the first beta, against the rate", \
            .fallback = "true"),                                                              \
        XL_PER_GROUP(state, base_momentum, "At the highest rate", .range = "[0, 1)",          \
                     .fallback = (low)),                                                      \
        XL_PER_GROUP(state, max_momentum, "At the lowest rate", .range = "[0, 1)",            \
                     .fallback = (high))

static inline double xl_anneal(int strategy, double start, double end, double progress) {
    return strategy == XL_ALONG_LINE ? start + (end - start) * progress
                                     : end + (start - end) / 2 * (1 + cos(M_PI * progress));
}
