// ReduceLROnPlateau at work: it decides when to reduce, and the schedule remembers when it did.
#pragma once

#include "worker/optim/scheduler.h"
#include "worker/task/monitor.h"

extern const xl_scheduler_type xl_reduce_on_plateau;

typedef struct {
    const xl_scheduler *scheduler;
    xl_monitor monitor;
    double best; // times the monitor's sign, so lower is better
    int64_t bad_validations, cooldown_left;
} xl_plateau;

// `val` may be NULL, which is refused.
xl_status xl_open_plateau(const xl_scheduler *scheduler, const xl_graph *val, xl_plateau *plateau);
// Takes a row of validation metrics, and says whether the rates must fall.
bool xl_plateau_reached(xl_plateau *self, const json_t *row);
double xl_reduced_rate(const xl_plateau *self, int group, double rate);

json_t *xl_save_plateau(const xl_plateau *self);
bool xl_restore_plateau(xl_plateau *self, json_t *saved);
