// ExponentialLR.
#include <math.h>

#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    double gamma;
} exponential_rate;

static const xl_option options[] = {
    XL_NUMBER(exponential_rate, gamma, "Multiplies the rate each time", .range = XL_NOT_NEGATIVE,
              .required = true),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "gamma";
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    return base_rate * pow(((const exponential_rate *)scheduler)->gamma, (double)done);
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    return at->done ? at->rate * ((const exponential_rate *)scheduler)->gamma : at->rate;
}

const xl_scheduler_type xl_exponential_rate = {
    .component = {&xl_scheduler_kind, "ExponentialLR",
                  .help = "Multiplies the rate at every step or epoch",
                  .size = sizeof(exponential_rate), .options = options},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
    .advance = advance,
};
