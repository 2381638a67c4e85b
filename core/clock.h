// Monotonic time.
#pragma once

#include <time.h>

static inline double xl_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// For a wait on CLOCK_MONOTONIC.
static inline struct timespec xl_deadline_in(double seconds) {
    const double until = xl_seconds() + seconds;
    const time_t whole = (time_t)until;
    return (struct timespec){whole, (long)((until - (double)whole) * 1e9)};
}
