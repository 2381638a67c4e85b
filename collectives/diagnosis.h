// Decides from what ranks report whether one is stuck or slow, and says so in words. Calls no MPI.
#pragma once

#include <stddef.h>

#include "core/activity.h"

enum { XL_HOST_BYTES = 72 };

// What a rank says of itself in a heartbeat.
typedef struct {
    int rank;
    xl_time_use use;
    int64_t step;
    double idle;   // seconds without progress
    double silent; // seconds since this arrived, which the receiver counts
    char phase[40];
    char host[XL_HOST_BYTES];
} xl_heartbeat;

// `beats` starts with the caller's own. Both set the error message when they return true.
// Whether a rank has sent nothing for `timeout` seconds.
bool xl_find_silent_rank(const xl_heartbeat *beats, int count, double timeout);
// Whether a rank that waits for no other has made no progress for that long, or else every rank.
bool xl_find_stuck_rank(const xl_heartbeat *beats, int count, double timeout);

// The times of a run of steps.
typedef struct {
    int rank;
    char host[XL_HOST_BYTES];
    xl_time_spent spent;  // by that rank, whose own work took longest
    xl_time_spent others; // the mean of the rest
    int64_t steps;
} xl_slowest_rank;

void xl_add_time_spent(xl_time_spent *sum, const xl_time_spent *spent, double weight);
double xl_total_seconds(const xl_time_spent *spent);
// Without the time that it spent waiting, or saving on behalf of all.
double xl_own_seconds(const xl_time_spent *spent);
// Whether the rank holds up the job. If so, `text` says how.
bool xl_describe_slow_rank(const xl_slowest_rank *slowest, char *text, size_t size);
