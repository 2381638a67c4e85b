// ConstantLR.
#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    double factor;
    int64_t total_iters;
} constant_rate;

static const xl_option options[] = {
    XL_NUMBER(constant_rate, factor, "Of the base rate, until total_iters", .range = "[0, 1]",
              .fallback = "0.3333333333333333"),
    XL_INTEGER(constant_rate, total_iters, "When the base rate returns", .range = XL_POSITIVE,
               .fallback = "5"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "total_iters";
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const constant_rate *self = scheduler;
    return base_rate * (done < self->total_iters ? self->factor : 1);
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    const constant_rate *self = scheduler;
    if (at->done == self->total_iters)
        return self->factor == 0 ? at->base_rate : at->rate / self->factor;
    return at->done == 0 ? at->rate * self->factor : at->rate;
}

const xl_scheduler_type xl_constant_rate = {
    .component = {&xl_scheduler_kind, "ConstantLR", .help = "Holds the rate down for a while",
                  .size = sizeof(constant_rate), .options = options},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
    .advance = advance,
};
