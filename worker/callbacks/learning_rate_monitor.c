// LearningRateMonitor: logs more of each parameter group's settings beside its rate.
#include "worker/task/session.h"

typedef struct {
    xl_object object;
    bool log_momentum, log_weight_decay;
    int logging_interval;
} learning_rate_monitor;

static const xl_option options[] = {
    XL_FLAG(learning_rate_monitor, log_momentum, "Adds train/momentum, or the first beta",
            .fallback = "false"),
    XL_FLAG(learning_rate_monitor, log_weight_decay, "Adds train/weight_decay",
            .fallback = "false"),
    XL_CHOICE(learning_rate_monitor, logging_interval,
              "No effect: every row of training metrics has the rates",
              .words = XL_WORDS("step", "epoch")),
    {0},
};

static xl_status attach(void *callback, xl_session *session) {
    const learning_rate_monitor *self = callback;
    xl_log_with_rates(session->updater, self->log_momentum, self->log_weight_decay);
    return XL_OK;
}

const xl_callback_type xl_learning_rate_monitor = {
    .component = {&xl_callback_kind, "LearningRateMonitor",
                  .help = "Logs momentum and weight decay beside train/lr, which is always logged",
                  .size = sizeof(learning_rate_monitor), .options = options},
    .attach = attach,
};
