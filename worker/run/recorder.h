// Turns the steps' reports into rows of metrics.jsonl and lines on the console. On every rank but 0
// a recorder does nothing.
#pragma once

#include "worker/run/run_folder.h"
#include "worker/task/session.h"

typedef struct xl_recorder xl_recorder;
struct xl_run;

// Declares its state for checkpoints.
xl_recorder *xl_open_recorder(struct xl_run *run);
// Comes after any checkpoint is restored. `earlier` is the metrics file of the run that wrote it.
xl_status xl_start_recording(xl_recorder *self, const char *earlier);

// Reports come in order. `step` counts the updates before this one.
xl_status xl_record_step(xl_recorder *self, int64_t step, const xl_report *report);
// Writes a row for the steps since the previous one, if there are any.
xl_status xl_flush_training_row(xl_recorder *self);
xl_status xl_record_evaluation(xl_recorder *self, json_t *figures);
// The latest value of every figure that this launch has written.
json_t *xl_latest_figures(const xl_recorder *self);

// Always flushed; NULL on every rank but 0.
FILE *xl_metrics_stream(const xl_recorder *self);
