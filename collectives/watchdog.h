// A thread on each rank that ends the job, with a diagnosis, when a rank is stuck.
#pragma once

#include "core/arena.h"

// Collective, and so is freeing the arena, which ends the watch. `timeout` is in seconds.
xl_status xl_start_watchdog(xl_arena *arena, double timeout);
// Ends the job with this thread's error, which no other rank knows of. It is printed once, by rank
// 0 if that can be reached, however many ranks fail at the same time.
[[noreturn]] void xl_fail_alone(xl_status status);
