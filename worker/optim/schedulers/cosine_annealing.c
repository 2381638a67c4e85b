// CosineAnnealingLR.
#include <math.h>

#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    int64_t T_max;
    double eta_min;
} cosine_annealing;

static const xl_option options[] = {
    XL_INTEGER(cosine_annealing, T_max,
               "When the lowest rate is reached; the run's end if left out", .range = XL_POSITIVE),
    XL_NUMBER(cosine_annealing, eta_min, "The lowest rate", .range = XL_NOT_NEGATIVE,
              .fallback = "0"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static bool uses_length(const void *scheduler) {
    return ((const cosine_annealing *)scheduler)->T_max == XL_UNSET;
}

static const char *counted_option(const void *scheduler) {
    return uses_length(scheduler) ? NULL : "T_max";
}

// From 2 down to 0.
static double height(int64_t done, int64_t period) {
    return 1 + cos(M_PI * ((double)done / (double)period));
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const cosine_annealing *self = scheduler;
    const int64_t period = uses_length(self) ? length : self->T_max;
    return self->eta_min + (base_rate - self->eta_min) * height(done, period) / 2;
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    const cosine_annealing *self = scheduler;
    if (at->done == 0)
        return at->rate;
    const int64_t period = uses_length(self) ? at->length : self->T_max;
    if ((at->done - 1) % (2 * period) == period) // no ratio leads out of the lowest point
        return at->rate + (at->base_rate - self->eta_min) * height(at->done, period) / 2;
    return self->eta_min +
           (at->rate - self->eta_min) * height(at->done, period) / height(at->done - 1, period);
}

const xl_scheduler_type xl_cosine_annealing = {
    .component = {&xl_scheduler_kind, "CosineAnnealingLR",
                  .help = "Lowers the rate along half a cosine", .size = sizeof(cosine_annealing),
                  .options = options},
    .counted_option = counted_option,
    .uses_length = uses_length,
    .rate = rate,
    .advance = advance,
};
