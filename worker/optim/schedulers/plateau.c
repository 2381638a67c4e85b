// ReduceLROnPlateau.
#include "worker/optim/schedulers/plateau.h"

#include <math.h>

#include "worker/task/json_values.h"

typedef struct {
    xl_scheduler scheduler;
    const char *monitor;
    int mode;
    double factor;
    int64_t patience;
    double threshold;
    int threshold_mode;
    int64_t cooldown;
    xl_numbers min_lr;
    double eps;
} settings;

enum { RELATIVE, ABSOLUTE };

static const xl_option options[] = {
    XL_MONITOR_OPTIONS(settings),
    XL_NUMBER(settings, factor, "Multiplies the rate each time", .range = "[0, 1)",
              .fallback = "0.1"),
    XL_INTEGER(settings, patience, "Validations in a row that may bring no gain",
               .range = XL_NOT_NEGATIVE, .fallback = "10"),
    XL_NUMBER(settings, threshold, "The least gain that counts", .range = XL_NOT_NEGATIVE,
              .fallback = "1e-4"),
    XL_CHOICE(settings, threshold_mode, "Whether that is a share of the best value",
              .words = XL_WORDS("rel", "abs"), .fallback = "rel"),
    XL_INTEGER(settings, cooldown, "Validations after a reduction that never count as bad",
               .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_PER_GROUP(settings, min_lr, "The lowest rate", .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_NUMBER(settings, eps, "A reduction by no more than this is skipped",
              .range = XL_NOT_NEGATIVE, .fallback = "1e-8"),
    XL_SCHEDULER_OPTIONS,
    {0},
};

static double advance(const void *scheduler, const xl_schedule_point *at) {
    return at->rate;
}

const xl_scheduler_type xl_reduce_on_plateau = {
    .component = {&xl_scheduler_kind, "ReduceLROnPlateau",
                  .help = "Lowers the rate when a validation metric stops improving",
                  .size = sizeof(settings), .options = options},
    .advance = advance,
};

xl_status xl_open_plateau(const xl_scheduler *scheduler, const xl_graph *val, xl_plateau *plateau) {
    const settings *given = (const settings *)scheduler;
    *plateau = (xl_plateau){.scheduler = scheduler, .best = INFINITY};
    return xl_open_monitor(given, given->monitor, given->mode, val, &plateau->monitor);
}

bool xl_plateau_reached(xl_plateau *self, const json_t *row) {
    const settings *given = (const settings *)self->scheduler;
    const double sign = self->monitor.sign;
    const double value = sign * xl_monitored_value(&self->monitor, row);
    const double goal = given->threshold_mode == RELATIVE
                            ? self->best * (1 - sign * given->threshold)
                            : self->best - given->threshold;
    self->bad_validations++;
    if (value < goal) {
        self->best = value;
        self->bad_validations = 0;
    }
    if (self->cooldown_left > 0) {
        self->cooldown_left--;
        self->bad_validations = 0;
    }
    if (self->bad_validations <= given->patience)
        return false;
    self->cooldown_left = given->cooldown;
    self->bad_validations = 0;
    return true;
}

double xl_reduced_rate(const xl_plateau *self, int group, double rate) {
    const settings *given = (const settings *)self->scheduler;
    const double lower = fmax(rate * given->factor, XL_OF_GROUP(given->min_lr, group));
    return rate - lower > given->eps ? lower : rate;
}

json_t *xl_save_plateau(const xl_plateau *self) {
    return json_pack("{ss sf so? sI sI}", "monitor", self->monitor.key, "sign", self->monitor.sign,
                     "best", json_real(self->best), "bad_validations",
                     (json_int_t)self->bad_validations, "cooldown_left",
                     (json_int_t)self->cooldown_left);
}

bool xl_restore_plateau(xl_plateau *self, json_t *saved) {
    const char *key = NULL;
    double sign = 0;
    json_t *best = NULL;
    json_t *bad = NULL;
    json_int_t cooldown = 0;
    if (json_unpack(saved, "{ss sF so so sI}", "monitor", &key, "sign", &sign, "best", &best,
                    "bad_validations", &bad, "cooldown_left", &cooldown) != 0)
        return false;
    if (strcmp(key, self->monitor.key) != 0 || sign != self->monitor.sign)
        return true; // a branch that watches something else has no best value yet
    self->best = json_is_number(best) ? json_number_value(best) : INFINITY;
    self->bad_validations = xl_count_in_json(bad);
    self->cooldown_left = cooldown;
    return true;
}
