// Learning-rate schedulers: functions of how many steps or epochs are done.
#pragma once

#include "core/options.h"

// Plugin API:

extern const xl_kind xl_scheduler_kind;

enum { XL_EACH_STEP, XL_EACH_EPOCH };

// The first member of every scheduler's state.
typedef struct {
    xl_object object;
    int interval;
    xl_objects schedulers; // that it is made of, if any
} xl_scheduler;

#define XL_SCHEDULER_OPTIONS                                                            \
    XL_CHOICE(xl_scheduler, interval, "The unit of its counts; required if it has one", \
              .words = XL_WORDS("step", "epoch"), .fallback = "step")

typedef struct {
    xl_component component;
    // Optional. The name of an option that counts steps or epochs, or NULL if none is in use.
    const char *(*counted_option)(const void *self);
    // `done` and the run's `length` are in the scheduler's unit.
    double (*rate)(const void *self, double base_rate, int64_t done, int64_t length);
} xl_scheduler_type;

// Internal:

// Recipes mean steps or epochs by a count, so the outermost scheduler must state its unit if it has
// one. Those within it take the same.
xl_status xl_settle_interval(xl_scheduler *outermost);

typedef struct {
    int64_t steps, steps_per_epoch;
} xl_run_length;

// The rate of the update after `step` earlier ones. `scheduler` may be NULL.
double xl_learning_rate(const xl_scheduler *scheduler, double base_rate, int64_t step,
                        xl_run_length length);
