// MultiStepLR.
#include <math.h>
#include <stdlib.h>

#include "worker/optim/schedulers/containers.h"

typedef struct {
    xl_scheduler scheduler;
    xl_integers milestones;
    double gamma;
} multi_step_rate;

static const xl_option options[] = {
    XL_INTEGERS(multi_step_rate, milestones, "When the rate changes", .range = XL_NOT_NEGATIVE,
                .required = true),
    XL_NUMBER(multi_step_rate, gamma, "Multiplies the rate each time", .range = XL_NOT_NEGATIVE,
              .fallback = "0.1"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "milestones";
}

static int compare(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first;
    const int64_t b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

static xl_status settle(void *scheduler, xl_arena *arena) {
    const xl_integers milestones = ((multi_step_rate *)scheduler)->milestones;
    qsort(milestones.items, milestones.count, sizeof *milestones.items, compare);
    return XL_OK;
}

static double rate(const void *scheduler, double base_rate, int64_t done, int64_t length) {
    const multi_step_rate *self = scheduler;
    return base_rate * pow(self->gamma, xl_milestones_passed(self->milestones, done));
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    const multi_step_rate *self = scheduler;
    return at->rate * pow(self->gamma, xl_milestones_passed(self->milestones, at->done) -
                                           xl_milestones_passed(self->milestones, at->done - 1));
}

const xl_scheduler_type xl_multi_step_rate = {
    .component = {&xl_scheduler_kind, "MultiStepLR",
                  .help = "Multiplies the rate at each milestone", .size = sizeof(multi_step_rate),
                  .options = options, .settle = settle},
    .counted_option = counted_option,
    .rate = rate,
    .uses_length = xl_never_uses_length,
    .advance = advance,
};
