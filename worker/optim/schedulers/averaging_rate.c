// SWALR, the schedule of stochastic weight averaging.
#include "core/numbers.h"
#include "worker/optim/schedulers/cycle.h"

typedef struct {
    xl_scheduler scheduler;
    xl_numbers swa_lr;
    int64_t anneal_epochs;
    int anneal_strategy;
} averaging_rate;

static const xl_option options[] = {
    XL_PER_GROUP(averaging_rate, swa_lr, "The final rate", .range = XL_NOT_NEGATIVE,
                 .required = true),
    XL_INTEGER(averaging_rate, anneal_epochs, "Steps or epochs that the change takes",
               .range = "[0, 2147483647]", .fallback = "10"),
    XL_ANNEAL_STRATEGY(averaging_rate),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "anneal_epochs";
}

// The share of the way to swa_lr that is left.
static double remaining(const averaging_rate *self, int64_t done) {
    const double progress = (double)xl_max(done, 0) / (double)self->anneal_epochs;
    return xl_anneal(self->anneal_strategy, 1, 0, progress);
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    const averaging_rate *self = scheduler;
    const double goal = XL_OF_GROUP(self->swa_lr, at->group);
    if (at->done >= self->anneal_epochs)
        return goal;
    return goal + (at->rate - goal) * remaining(self, at->done) / remaining(self, at->done - 1);
}

const xl_scheduler_type xl_averaging_rate = {
    .component = {&xl_scheduler_kind, "SWALR",
                  .help = "Moves the rate to swa_lr and holds it there",
                  .size = sizeof(averaging_rate), .options = options},
    .counted_option = counted_option,
    .advance = advance,
    .continues = true,
};
