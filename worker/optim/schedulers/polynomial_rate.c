// PolynomialLR.
#include <math.h>

#include "core/numbers.h"
#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    int64_t total_iters;
    double power;
} polynomial_rate;

static const xl_option options[] = {
    XL_INTEGER(polynomial_rate, total_iters, "When zero is reached", .range = XL_POSITIVE,
               .fallback = "5"),
    XL_NUMBER(polynomial_rate, power, "1 gives a line", .range = XL_NOT_NEGATIVE, .fallback = "1"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "total_iters";
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const polynomial_rate *self = scheduler;
    const double left = (double)xl_max(self->total_iters - done, 0);
    return base_rate * pow(left / (double)self->total_iters, self->power);
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    const polynomial_rate *self = scheduler;
    const double left = (double)(self->total_iters - at->done);
    return at->done == 0 || left < 0 ? at->rate : at->rate * pow(left / (left + 1), self->power);
}

const xl_scheduler_type xl_polynomial_rate = {
    .component = {&xl_scheduler_kind, "PolynomialLR",
                  .help = "Lowers the rate to zero along a power of the time left",
                  .size = sizeof(polynomial_rate), .options = options},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
    .advance = advance,
};
