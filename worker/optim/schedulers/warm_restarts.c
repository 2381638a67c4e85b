// CosineAnnealingWarmRestarts.
#include "worker/optim/schedulers/cycle.h"

typedef struct {
    xl_scheduler scheduler;
    int64_t T_0, T_mult;
    double eta_min;
} warm_restarts;

static const xl_option options[] = {
    XL_INTEGER(warm_restarts, T_0, "Length of the first period", .range = XL_POSITIVE,
               .required = true),
    XL_INTEGER(warm_restarts, T_mult, "Each period is this many times the last",
               .range = XL_POSITIVE, .fallback = "1"),
    XL_NUMBER(warm_restarts, eta_min, "The lowest rate", .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "T_0";
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const warm_restarts *self = scheduler;
    double period = (double)self->T_0;
    double within = (double)(self->T_mult == 1 ? done % self->T_0 : done);
    while (within >= period) {
        within -= period;
        period *= (double)self->T_mult;
    }
    return xl_anneal(XL_ALONG_COSINE, base_rate, self->eta_min, within / period);
}

const xl_scheduler_type xl_warm_restarts = {
    .component = {&xl_scheduler_kind, "CosineAnnealingWarmRestarts",
                  .help = "Lowers the rate along half a cosine, again and again",
                  .size = sizeof(warm_restarts), .options = options},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
};
