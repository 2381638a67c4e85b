// Decides when a row is due, adds its position and speed, and writes it.
#include "worker/run/recorder.h"

#include <unistd.h>

#include "core/clock.h"
#include "worker/run/metric_window.h"
#include "worker/run/progress.h"
#include "worker/task/task.h"

struct xl_recorder {
    const xl_session *session;
    const char *path;
    FILE *file;
    double started;
    int64_t steps, samples;
    xl_metric_window train, val;
    double window_started; // moved on by the time that validation takes
    double last_step_ended;
    xl_progress progress;
};

static void close_file(void *file) {
    fclose(file);
}

xl_status xl_open_recorder(const xl_session *session, const xl_run_folder *folder, double started,
                           xl_recorder **recorder) {
    xl_recorder *self = XL_NEW(session->arena, xl_recorder);
    *recorder = self;
    if (!folder)
        return XL_OK;
    const char *path = xl_run_file(folder, "metrics.jsonl");
    const double now = xl_seconds();
    *self = (xl_recorder){.session = session,
                          .path = path,
                          .file = fopen(path, "we"),
                          .started = started,
                          .window_started = now,
                          .last_step_ended = now,
                          .progress = xl_start_progress(session->length)};
    self->train = xl_open_window(session->arena, &session->train);
    if (session->val.step)
        self->val = xl_open_window(session->arena, &session->val);
    if (!self->file)
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    xl_arena_defer(session->arena, close_file, self->file);
    return XL_OK;
}

static json_t *close_window(const xl_recorder *self, xl_metric_window *window) {
    const int64_t epoch = xl_max(self->steps - 1, 0) / self->session->length.steps_per_epoch;
    json_t *row =
        json_pack("{sI sI sI sf}", "step", (json_int_t)self->steps, "epoch", (json_int_t)epoch,
                  "samples", (json_int_t)self->samples, "time", xl_seconds() - self->started);
    xl_close_window(window, row);
    return row;
}

// Takes the reference.
static xl_status write_row(xl_recorder *self, json_t *row, bool always_shown) {
    xl_show_row(&self->progress, row, always_shown);
    json_dumpf(row, self->file, 0);
    json_decref(row);
    if (fputc('\n', self->file) == EOF || fflush(self->file) != 0)
        return xl_fail_errno(XL_FAILED, "cannot write %s", self->path);
    return XL_OK;
}

xl_status xl_record_step(xl_recorder *self, int64_t step, const xl_report *report) {
    if (!self->file)
        return XL_OK;
    const xl_session *session = self->session;
    const xl_experiment *experiment = session->experiment;
    const xl_metric *loss = &session->train.graph->objective;
    xl_add_to_window(&self->train, step, report);
    self->steps = step + 1;
    self->samples += xl_batch_rows(&session->train.batching, step);
    self->last_step_ended = xl_seconds();
    const double speed =
        (double)self->train.samples / (self->last_step_ended - self->window_started);
    xl_show_step(&self->progress, self->steps,
                 self->train.sums[loss->sum] / self->train.sums[loss->count], speed);
    const bool last = self->steps == session->length.steps;
    if (self->steps % experiment->trainer->log_every_n_steps != 0 && !last)
        return XL_OK;
    json_t *row = close_window(self, &self->train);
    xl_add_rates(session->updater, step, row);
    json_object_set_new(row, "perf/samples_per_s", json_real(speed));
    const int64_t length = xl_elements_from(session->train.batch.samples.inputs.shape, 1);
    if (((const xl_task_type *)experiment->task->component)->counts_tokens)
        json_object_set_new(row, "perf/tokens_per_s", json_real(speed * (double)length));
    self->window_started = self->last_step_ended;
    return write_row(self, row, last);
}

void xl_record_validation_batch(xl_recorder *self, int64_t batch, const xl_report *report) {
    if (self->file)
        xl_add_to_window(&self->val, batch, report);
}

xl_status xl_record_validation_end(xl_recorder *self) {
    if (!self->file)
        return XL_OK;
    json_t *row = close_window(self, &self->val);
    self->window_started += xl_seconds() - self->last_step_ended;
    return write_row(self, row, true);
}

xl_status xl_finish_recording(xl_recorder *self) {
    if (self->file && fsync(fileno(self->file)) != 0)
        return xl_fail_errno(XL_FAILED, "cannot write %s", self->path);
    return XL_OK;
}
