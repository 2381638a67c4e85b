// LinearLR.
#include <math.h>

#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    double start_factor, end_factor;
    int64_t total_iters;
} linear_rate;

static const xl_option options[] = {
    XL_NUMBER(linear_rate, start_factor, "Of the base rate, at first", .range = "(0, 1]",
              .fallback = "0.3333333333333333"),
    XL_NUMBER(linear_rate, end_factor, "Of the base rate, from total_iters on", .range = "[0, 1]",
              .fallback = "1"),
    XL_INTEGER(linear_rate, total_iters, "How long the change takes", .range = XL_POSITIVE,
               .fallback = "5"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "total_iters";
}

static double factor(const linear_rate *self, int64_t done) {
    const double progress = fmin((double)done / (double)self->total_iters, 1);
    return self->start_factor + (self->end_factor - self->start_factor) * progress;
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    return base_rate * factor(scheduler, done);
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    const linear_rate *self = scheduler;
    if (at->done > self->total_iters)
        return at->rate;
    return at->rate * factor(self, at->done) / (at->done ? factor(self, at->done - 1) : 1);
}

const xl_scheduler_type xl_linear_rate = {
    .component = {&xl_scheduler_kind, "LinearLR",
                  .help = "Moves the rate along a line, as for a warm-up",
                  .size = sizeof(linear_rate), .options = options},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
    .advance = advance,
};
