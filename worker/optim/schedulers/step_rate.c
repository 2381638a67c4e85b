// StepLR.
#include <math.h>

#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    int64_t step_size;
    double gamma;
} step_rate;

static const xl_option options[] = {
    XL_INTEGER(step_rate, step_size, "Steps or epochs between changes", .range = XL_POSITIVE,
               .required = true),
    XL_NUMBER(step_rate, gamma, "Multiplies the rate each time", .range = XL_NOT_NEGATIVE,
              .fallback = "0.1"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "step_size";
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const step_rate *self = scheduler;
    const int64_t changes = done / self->step_size;
    return base_rate * pow(self->gamma, (double)changes);
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    const step_rate *self = scheduler;
    return at->done > 0 && at->done % self->step_size == 0 ? at->rate * self->gamma : at->rate;
}

const xl_scheduler_type xl_step_rate = {
    .component = {&xl_scheduler_kind, "StepLR", .help = "Multiplies the rate at even intervals",
                  .size = sizeof(step_rate), .options = options},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
    .advance = advance,
};
