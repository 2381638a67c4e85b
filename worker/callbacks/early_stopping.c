// EarlyStopping: ends the run when a validation metric has stopped improving.
#include "core/log.h"
#include "worker/task/json_values.h"
#include "worker/task/monitor.h"
#include "worker/task/session.h"

typedef struct {
    xl_object object;
    const char *monitor;
    int mode;
    int64_t patience;
    double min_delta, stopping_threshold, divergence_threshold;
    bool check_finite, verbose, strict;

    xl_monitor watched;
    double best; // NaN before the first value
    int64_t waited;
} early_stopping;

static const xl_option options[] = {
    XL_MONITOR_OPTIONS(early_stopping),
    XL_INTEGER(early_stopping, patience, "Validations without improvement that end the run",
               .range = "[0, 2147483647]", .fallback = "3"),
    XL_NUMBER(early_stopping, min_delta, "A change of no more than this is no improvement",
              .range = XL_NOT_NEGATIVE, .fallback = "0"),
    XL_NUMBER(early_stopping, stopping_threshold,
              "Ends the run once the metric is better than this"),
    XL_NUMBER(early_stopping, divergence_threshold,
              "Ends the run once the metric is worse than this"),
    XL_FLAG(early_stopping, check_finite, "Ends the run if the metric is not finite",
            .fallback = "true"),
    XL_NO_EFFECT(early_stopping, verbose),
    XL_NO_EFFECT(early_stopping, strict),
    {0},
};

static xl_status attach(void *callback, xl_session *session) {
    early_stopping *self = callback;
    self->best = NAN;
    self->waited = 0;
    return xl_open_monitor(self, self->monitor, self->mode, session->val.graph, &self->watched);
}

static json_t *save(const void *callback) {
    const early_stopping *self = callback;
    return json_pack("{ss so sI}", "monitor", self->monitor, "best", xl_json_number(self->best),
                     "waited", (json_int_t)self->waited);
}

static xl_status restore(void *callback, const json_t *saved) {
    early_stopping *self = callback;
    const char *monitor = json_string_value(json_object_get(saved, "monitor"));
    if (!monitor || strcmp(monitor, self->monitor) != 0) // a branch watches something else
        return XL_OK;
    self->best = xl_number_in_json(json_object_get(saved, "best"));
    self->waited = xl_count_in_json(json_object_get(saved, "waited"));
    return XL_OK;
}

// Why the run ends, or NULL.
static const char *judge(early_stopping *self, double value) {
    const double sign = self->watched.sign;
    if (isnan(value) && self->check_finite)
        return "is not finite";
    if (sign * value < sign * self->stopping_threshold)
        return "has passed stopping_threshold";
    if (sign * value > sign * self->divergence_threshold)
        return "has passed divergence_threshold";
    if (!isnan(value) &&
        (isnan(self->best) || sign * value + self->min_delta < sign * self->best)) {
        self->best = value;
        self->waited = 0;
        return NULL;
    }
    return ++self->waited >= self->patience ? "has stopped improving" : NULL;
}

static xl_status validation(void *callback, xl_event *event) {
    early_stopping *self = callback;
    const double value = xl_monitored_value(&self->watched, event->figures);
    const char *reason = judge(self, value);
    if (reason)
        xl_log("EarlyStopping ends the run at step %lld: %s %s (now %.5g)", (long long)event->step,
               self->monitor, reason, value);
    event->stop |= reason != NULL;
    return XL_OK;
}

const xl_callback_type xl_early_stopping = {
    .component = {&xl_callback_kind, "EarlyStopping",
                  .help = "Ends the run when a validation metric stops improving",
                  .size = sizeof(early_stopping), .options = options},
    .changes_result = true,
    .attach = attach,
    .save = save,
    .restore = restore,
    .validation = validation,
};
