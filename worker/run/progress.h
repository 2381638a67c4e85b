// Progress on the console: a bar on a terminal, plain lines anywhere else.
#pragma once

#include "worker/optim/scheduler.h"

typedef struct {
    xl_run_length length;
    int64_t first_step; // of this launch
    bool terminal;
    double started, last_shown;
} xl_progress;

xl_progress xl_start_progress(xl_run_length length, int64_t first_step);
void xl_show_step(xl_progress *progress, int64_t steps, double loss, double samples_per_second);
// A row of metrics.jsonl. Unless `always`, it is skipped on a terminal, or soon after another.
void xl_show_row(xl_progress *progress, json_t *row, bool always);
