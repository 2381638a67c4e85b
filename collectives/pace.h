// Compares where the ranks' time goes, and warns of one that holds up the rest.
#pragma once

#include "core/activity.h"
#include "core/status.h"

// Zeroed, it is ready for the first step.
typedef struct {
    int64_t steps, next_look;       // since the first
    int64_t steps_at_look;          // the same, when the clocks were last compared
    int64_t window_steps;           // since the last verdict
    double seconds, window_seconds; // likewise, and the same on every rank
    xl_time_spent spent;            // by this rank in the window
    int named;                      // in the last warning
    double quiet_until;             // `seconds` before which that rank is not named again
} xl_pace;

// Collective. Comes after each step. Most calls only count; the rest add a small all-reduce.
xl_status xl_compare_pace(xl_pace *pace, bool last);
