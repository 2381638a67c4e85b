// Learning-rate schedulers: functions of how many steps or epochs are done.
#pragma once

#include "core/options.h"

// Plugin API:

extern const xl_kind xl_scheduler_kind, xl_rate_function_kind;

enum { XL_EACH_STEP, XL_EACH_EPOCH };

// The first member of every scheduler's state.
typedef struct {
    xl_object object;
    int interval;
    xl_objects schedulers; // that it is made of, if any
    int64_t last_epoch;
} xl_scheduler;

#define XL_SCHEDULER_OPTIONS                                                                     \
    XL_CHOICE(xl_scheduler, interval, "The unit of its counts; required if it has one",          \
              .words = XL_WORDS("step", "epoch"), .fallback = "step"),                           \
        XL_INTEGER(xl_scheduler, last_epoch, "Accepted for PyTorch's sake; a resume needs none", \
                   .range = "[-1, -1]", .neutral = true)

// Where one parameter group stands in a scheduler. Counts are in the scheduler's unit, and start
// where it does.
typedef struct {
    int group;
    double base_rate;
    int64_t done, length;
    int64_t units_per_epoch;
    bool takes_over; // at a milestone of SequentialLR
    double rate, momentum;
} xl_schedule_point;

typedef struct {
    xl_component component;
    // Optional. The name of an option that counts steps or epochs, or NULL if none is in use.
    const char *(*counted_option)(const void *self);
    // `done` and the run's `length` are in the scheduler's unit.
    double (*rate)(const void *self, double base_rate, int64_t done, int64_t length);
    // Optional. Inside ChainedScheduler, the next rate from `at->rate`, which the others have
    // changed too. Without this, `rate` replaces what they did.
    double (*advance)(const void *self, const xl_schedule_point *at);
    // Optional. Whether the rates depend on `length`, so that the run cannot be extended. Without
    // this, those of `rate` are taken to.
    bool (*uses_length)(const void *self);

    // For built-in schedulers, all optional.
    // Instead of `rate`. With neither, `advance` serves outside a chain too.
    void (*set)(const void *self, xl_schedule_point *at);
    bool continues; // from the rate that it takes over, instead of the base rate
    // Where its cycle of the momentum starts; NaN if it has none.
    double (*first_momentum)(const void *self, int group);
    // The base rate for it and those after it. `earlier` is NaN for the first scheduler.
    double (*base_rate)(const void *self, int group, double earlier);
    // Refuses to run for `last->done` units.
    xl_status (*check_reach)(const void *self, const xl_schedule_point *last);
} xl_scheduler_type;

// LambdaLR's and MultiplicativeLR's `lr_lambda`, or CyclicLR's `scale_fn`. Its state starts with an
// xl_object.
typedef struct {
    xl_component component;
    double (*factor)(const void *self, int64_t count);
} xl_rate_function_type;

// Internal:

static inline const xl_scheduler_type *xl_scheduler_type_of(const xl_scheduler *scheduler) {
    return (const xl_scheduler_type *)scheduler->object.component;
}

// A number, or a list with one for each parameter group.
extern const xl_option_type xl_per_group_option;
#define XL_PER_GROUP(...) XL_OPTION(xl_per_group_option, xl_numbers, __VA_ARGS__)
#define XL_OF_GROUP(list, group) ((list).items[(list).count > 1 ? (group) : 0])

// Refuses a list that has neither one value nor one for each group.
xl_status xl_check_group_options(const xl_scheduler *scheduler, int groups);
// Whether it, or any scheduler within it, sets the momentum. `scheduler` may be NULL.
bool xl_cycles_momentum(const xl_scheduler *scheduler);
// Refuses a scheduler without `rate` inside a plugin's, which would call that.
xl_status xl_check_held_schedulers(const xl_object *holder);
bool xl_never_uses_length(const void *self);
double xl_rate_factor(const xl_object *function, int64_t count);

// Recipes mean steps or epochs by a count, so the outermost scheduler must state its unit if it has
// one. Those within it take the same.
xl_status xl_settle_interval(xl_scheduler *outermost);

typedef struct {
    int64_t steps, steps_per_epoch;
} xl_run_length;
