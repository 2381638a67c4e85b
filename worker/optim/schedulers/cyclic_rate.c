// CyclicLR.
#include <math.h>

#include "worker/optim/schedulers/cycle.h"

typedef struct {
    xl_scheduler scheduler;
    xl_numbers base_lr, max_lr;
    int64_t step_size_up, step_size_down;
    int mode;
    double gamma;
    const xl_object *scale_fn;
    int scale_mode;
    bool cycle_momentum;
    xl_numbers base_momentum, max_momentum;
} cyclic_rate;

static const xl_option options[] = {
    XL_PER_GROUP(cyclic_rate, base_lr, "The lowest rate; replaces the optimizer's",
                 .range = XL_NOT_NEGATIVE, .required = true),
    XL_PER_GROUP(cyclic_rate, max_lr, "The highest rate", .range = XL_NOT_NEGATIVE,
                 .required = true),
    XL_INTEGER(cyclic_rate, step_size_up, "Length of the rise", .range = XL_POSITIVE,
               .fallback = "2000"),
    XL_INTEGER(cyclic_rate, step_size_down, "Length of the fall; as the rise if left out",
               .range = "[0, 2147483647]"),
    XL_CHOICE(cyclic_rate, mode,
              "The height stays, halves with each cycle, or shrinks by gamma with each step",
              .words = XL_WORDS("triangular", "triangular2", "exp_range"),
              .fallback = "triangular"),
    XL_NUMBER(cyclic_rate, gamma, "For exp_range", .range = XL_NOT_NEGATIVE, .fallback = "1"),
    XL_OBJECT(cyclic_rate, scale_fn, "Scales the height, instead of `mode`",
              .kind = &xl_rate_function_kind),
    XL_CHOICE(cyclic_rate, scale_mode, "What scale_fn takes: the cycle from 1, or the step from 0",
              .words = XL_WORDS("cycle", "iterations"), .fallback = "cycle"),
    XL_MOMENTUM_CYCLE(cyclic_rate, "0.8", "0.9"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

enum { TRIANGULAR, HALVING, EXPONENTIAL };
enum { BY_CYCLE, BY_STEP };

static double scale(const cyclic_rate *self, int64_t cycles, int64_t done) {
    if (self->scale_fn)
        return xl_rate_factor(self->scale_fn, self->scale_mode == BY_CYCLE ? cycles + 1 : done);
    if (self->mode == EXPONENTIAL)
        return pow(self->gamma, (double)done);
    return self->mode == HALVING ? exp2((double)-cycles) : 1;
}

static void set(const void *scheduler, xl_schedule_point *at) {
    const cyclic_rate *self = scheduler;
    const int64_t up = self->step_size_up;
    const int64_t down = self->step_size_down == XL_UNSET ? up : self->step_size_down;
    const int64_t within = at->done % (up + down);
    const double slope =
        within <= up ? (double)within / (double)up : (double)(up + down - within) / (double)down;
    const double height = slope * scale(self, at->done / (up + down), at->done);
    at->rate = xl_anneal(XL_ALONG_LINE, XL_OF_GROUP(self->base_lr, at->group),
                         XL_OF_GROUP(self->max_lr, at->group), height);
    if (self->cycle_momentum)
        at->momentum = xl_anneal(XL_ALONG_LINE, XL_OF_GROUP(self->max_momentum, at->group),
                                 XL_OF_GROUP(self->base_momentum, at->group), height);
}

static double first_momentum(const void *scheduler, int group) {
    const cyclic_rate *self = scheduler;
    return self->cycle_momentum ? XL_OF_GROUP(self->max_momentum, group) : NAN;
}

static double base_rate(const void *scheduler, int group, double earlier) {
    return isnan(earlier) ? XL_OF_GROUP(((const cyclic_rate *)scheduler)->base_lr, group) : earlier;
}

const xl_scheduler_type xl_cyclic_rate = {
    .component = {&xl_scheduler_kind, "CyclicLR",
                  .help = "Moves the rate up and down between two bounds",
                  .size = sizeof(cyclic_rate), .options = options},
    .set = set,
    .first_momentum = first_momentum,
    .base_rate = base_rate,
};
