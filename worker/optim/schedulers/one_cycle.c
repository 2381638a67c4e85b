// OneCycleLR.
#include "core/array.h"
#include "worker/optim/schedulers/cycle.h"

typedef struct {
    xl_scheduler scheduler;
    xl_numbers max_lr;
    int64_t total_steps, epochs, steps_per_epoch;
    double pct_start;
    int anneal_strategy;
    bool cycle_momentum;
    xl_numbers base_momentum, max_momentum;
    double div_factor, final_div_factor;
    bool three_phase;
} one_cycle;

static const xl_option options[] = {
    XL_PER_GROUP(one_cycle, max_lr, "The highest rate; replaces the optimizer's",
                 .range = XL_NOT_NEGATIVE, .required = true),
    XL_INTEGER(one_cycle, total_steps,
               "Length of the cycle; to the run's end if this and epochs are left out",
               .range = "[1, 4294967295]"),
    XL_INTEGER(one_cycle, epochs, "Length of the cycle, in epochs", .range = XL_POSITIVE),
    XL_INTEGER(one_cycle, steps_per_epoch, "Multiplies epochs; inferred if left out",
               .range = XL_POSITIVE),
    XL_NUMBER(one_cycle, pct_start, "Share of the cycle in which the rate rises", .range = "[0, 1]",
              .fallback = "0.3"),
    XL_ANNEAL_STRATEGY(one_cycle),
    XL_MOMENTUM_CYCLE(one_cycle, "0.85", "0.95"),
    XL_NUMBER(one_cycle, div_factor, "The first rate is max_lr over this", .range = "(0, inf)",
              .fallback = "25"),
    XL_NUMBER(one_cycle, final_div_factor, "The last rate is the first over this",
              .range = "(0, inf)", .fallback = "1e4"),
    XL_FLAG(one_cycle, three_phase,
            "Falls back to the first rate as fast as it rose, and then to the last",
            .fallback = "false"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static bool uses_length(const void *scheduler) {
    const one_cycle *self = scheduler;
    return self->total_steps == XL_UNSET && self->epochs == XL_UNSET;
}

static xl_status settle(void *scheduler, xl_arena *arena) {
    const one_cycle *self = scheduler;
    if (uses_length(self) && self->steps_per_epoch != XL_UNSET)
        return xl_fail_option(self, "steps_per_epoch",
                              "needs `epochs`: add that, or remove this to end with the run");
    return XL_OK;
}

static int64_t cycle_length(const one_cycle *self, const xl_schedule_point *at) {
    if (uses_length(self))
        return at->length;
    if (self->total_steps != XL_UNSET)
        return self->total_steps;
    return xl_elements(XL_SHAPE(self->epochs, self->steps_per_epoch == XL_UNSET
                                                  ? at->units_per_epoch
                                                  : self->steps_per_epoch));
}

static xl_status check_reach(const void *scheduler, const xl_schedule_point *last) {
    const one_cycle *self = scheduler;
    if (last->done <= cycle_length(self, last))
        return XL_OK;
    return xl_fail_option(self, self->total_steps == XL_UNSET ? "epochs" : "total_steps",
                          "the cycle ends after %s, but would have to run for %s: lengthen it, or "
                          "leave its length out",
                          xl_count_text(cycle_length(self, last)).text,
                          xl_count_text(last->done).text);
}

static double base_rate(const void *scheduler, int group, double earlier) {
    const one_cycle *self = scheduler;
    return XL_OF_GROUP(self->max_lr, group) / self->div_factor;
}

static void set(const void *scheduler, xl_schedule_point *at) {
    const one_cycle *self = scheduler;
    const double total = (double)cycle_length(self, at);
    const double first = base_rate(self, at->group, NAN);
    const double high = XL_OF_GROUP(self->max_momentum, at->group);
    const double low = XL_OF_GROUP(self->base_momentum, at->group);
    typedef struct {
        double when, rate, momentum;
    } corner;
    const corner peak = {self->pct_start * total - 1, XL_OF_GROUP(self->max_lr, at->group), low};
    const corner corners[] = {{0, first, high},
                              peak,
                              self->three_phase ? (corner){2 * peak.when, first, high} : peak,
                              {total - 1, first / self->final_div_factor, high}};
    const corner *from = corners;
    while (from < corners + 2 && (double)at->done > from[1].when)
        from++;
    const double span = from[1].when - from->when;
    const double progress = span == 0 ? 1 : ((double)at->done - from->when) / span;
    at->rate = xl_anneal(self->anneal_strategy, from->rate, from[1].rate, progress);
    if (self->cycle_momentum)
        at->momentum = xl_anneal(self->anneal_strategy, from->momentum, from[1].momentum, progress);
}

static double first_momentum(const void *scheduler, int group) {
    const one_cycle *self = scheduler;
    return self->cycle_momentum ? XL_OF_GROUP(self->max_momentum, group) : NAN;
}

const xl_scheduler_type xl_one_cycle = {
    .component = {&xl_scheduler_kind, "OneCycleLR",
                  .help = "Raises the rate once, then lowers it far below its start",
                  .size = sizeof(one_cycle), .options = options, .settle = settle},
    .uses_length = uses_length,
    .set = set,
    .first_momentum = first_momentum,
    .base_rate = base_rate,
    .check_reach = check_reach,
};
