// Turns the steps' reports into rows of metrics.jsonl and lines on the console.
#pragma once

#include "worker/run/run_folder.h"
#include "worker/task/session.h"

typedef struct xl_recorder xl_recorder;

// `folder` is NULL on every rank but 0, whose recorders do nothing. `started` is by xl_seconds.
xl_status xl_open_recorder(const xl_session *session, const xl_run_folder *folder, double started,
                           xl_recorder **recorder);
// Reports come in order. `step` counts the updates before this one.
xl_status xl_record_step(xl_recorder *self, int64_t step, const xl_report *report);
void xl_record_validation_batch(xl_recorder *self, int64_t batch, const xl_report *report);
xl_status xl_record_validation_end(xl_recorder *self);
// Makes the rows durable.
xl_status xl_finish_recording(xl_recorder *self);
