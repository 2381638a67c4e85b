// LambdaLR and MultiplicativeLR, which take their factors from a function.
#include "worker/optim/scheduler.h"

typedef struct {
    xl_scheduler scheduler;
    xl_objects lr_lambda;
} lambda_rate;

static const xl_option options[] = {
    XL_OBJECTS(
        lambda_rate, lr_lambda,
        "The factor for the steps or epochs done; one function, or one for each parameter group",
        .kind = &xl_rate_function_kind, .required = true),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static const char *counted_option(const void *scheduler) {
    return "lr_lambda";
}

static double factor(const lambda_rate *self, const xl_schedule_point *at) {
    return xl_rate_factor(XL_OF_GROUP(self->lr_lambda, at->group), at->done);
}

static void set(const void *scheduler, xl_schedule_point *at) {
    at->rate = at->base_rate * factor(scheduler, at);
}

static double advance(const void *scheduler, const xl_schedule_point *at) {
    return at->done > 0 || at->takes_over ? at->rate * factor(scheduler, at) : at->rate;
}

const xl_scheduler_type xl_lambda_rate = {
    .component = {&xl_scheduler_kind, "LambdaLR", .help = "Multiplies the base rate by a function",
                  .size = sizeof(lambda_rate), .options = options},
    .counted_option = counted_option,
    .set = set,
};

const xl_scheduler_type xl_multiplicative_rate = {
    .component = {&xl_scheduler_kind, "MultiplicativeLR",
                  .help = "Multiplies the last rate by a function", .size = sizeof(lambda_rate),
                  .options = options},
    .counted_option = counted_option,
    .advance = advance,
    .continues = true,
};
