// Starts and ends the loggers of the one run that this process is training. Only the check applies
// on ranks other than 0. Past it, whatever goes wrong with a logger is a warning.
#pragma once

#include "worker/task/run.h"

xl_status xl_check_loggers(const xl_experiment *experiment);
// Comes when metrics.jsonl has been cut to the `rows` that this launch keeps.
void xl_start_loggers(const xl_run *run, int64_t rows);
// Waits for them up to their close_timeout, or only a few seconds if it `hurries` or a stop signal
// comes. Leaves the error message alone, and does nothing if none were started.
void xl_end_loggers(xl_outcome outcome, bool hurries);
// For a run that an earlier launch finished: sends each tracker what it lacks.
void xl_catch_up_loggers(const xl_run *run);
