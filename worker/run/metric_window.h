// Adds up a phase's reports, in double precision, and turns them into named figures.
#pragma once

#include "worker/task/session.h"

// The batches since the phase's previous row.
typedef struct {
    const xl_phase *phase;
    double *sums;
    double gradient_norms;
    int64_t batches, samples;
} xl_metric_window;

xl_metric_window xl_open_window(xl_arena *arena, const xl_phase *phase);
// `batch` is the step in training, and the index within the pass over the data in evaluation.
void xl_add_to_window(xl_metric_window *window, int64_t batch, const xl_report *report);
// Adds the graph's metrics to the object `row` as `phase/name`, with `phase/samples` in evaluation,
// and empties the window. A metric that counted nothing is left out; one that is not finite is
// null.
void xl_close_window(xl_metric_window *window, json_t *row);

// For checkpoints; a new reference.
json_t *xl_save_window(const xl_metric_window *window);
// Stays empty if the sums were laid out differently, as for another task.
void xl_restore_window(xl_metric_window *window, const json_t *saved);
