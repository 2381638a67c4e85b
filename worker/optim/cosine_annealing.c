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

static const char *counted_option(const void *scheduler) {
    return ((const cosine_annealing *)scheduler)->T_max == XL_UNSET ? NULL : "T_max";
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const cosine_annealing *self = scheduler;
    const double progress = (double)done / (double)(self->T_max == XL_UNSET ? length : self->T_max);
    return self->eta_min + (base_rate - self->eta_min) * (1 + cos(M_PI * progress)) / 2;
}

const xl_scheduler_type xl_cosine_annealing = {
    .component = {&xl_scheduler_kind, "CosineAnnealingLR",
                  .help = "Lowers the rate along half a cosine", .size = sizeof(cosine_annealing),
                  .options = options},
    .counted_option = counted_option,
    .rate = rate,
};
