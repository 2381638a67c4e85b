// A search along one direction for a point that meets the strong Wolfe conditions.
#pragma once

#include "worker/optim/optimizers/replays.h"

enum { XL_SEARCH_GRADIENTS = 4 }; // the start's, both ends' of a bracket, and a trial's

typedef struct {
    double distance;
    xl_evaluation at;
} xl_line_point;

typedef struct {
    xl_replays *replays;
    const float *origin, *direction;
    double direction_size;      // its largest magnitude
    const xl_buffer *gradients; // XL_SEARCH_GRADIENTS vectors, one of which is the start's
    xl_line_point start;
    int64_t allowed;     // evaluations after the first
    int64_t evaluations; // made
} xl_line_search;

// Collective. Tries `distance` first, and leaves the weights at the last point that it tried.
xl_status xl_search_line(xl_line_search *search, double distance, xl_line_point *best);
