// A thread that takes one logger through a launch. It shares no memory with the run, which can so
// leave it behind.
#pragma once

#include "worker/loggers/logger.h"
#include "worker/run/run_folder.h"

typedef struct xl_courier xl_courier;

typedef struct {
    const xl_run_folder *folder;
    const json_t *ledger, *tags;
    bool trains_on_cpu;
} xl_courier_brief;

// Whether the logger, with these options, has closed its tracker since the run's latest launch.
bool xl_logger_is_done(const xl_courier_brief *brief, xl_labelled logger);
xl_status xl_start_courier(const xl_courier_brief *brief, xl_labelled logger, xl_courier **courier);
// Has it send the rest and close the tracker. `ended` is in Unix seconds.
void xl_recall_courier(xl_courier *self, xl_outcome outcome, double ended);
// Whether it is still at work, and within its close_timeout, `waited` seconds after that.
bool xl_courier_needs_time(const xl_courier *self, double waited);
// Makes it give up. Comes for all couriers before the next.
void xl_expire_courier(xl_courier *self);
// Warns of what was not sent. Frees it, unless its thread is stuck past `deadline`, by xl_seconds.
void xl_dismiss_courier(xl_courier *self, double deadline);
