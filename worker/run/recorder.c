// Decides when a row is due, adds its position and speed, and writes it.
#include "worker/run/recorder.h"

#include "core/clock.h"
#include "worker/callbacks/events.h"
#include "worker/data/stream/stream.h"
#include "worker/loggers/loggers.h"
#include "worker/run/metric_window.h"
#include "worker/run/metrics_file.h"
#include "worker/run/progress.h"
#include "worker/task/json_values.h"
#include "worker/task/task.h"

struct xl_recorder {
    xl_run *run;
    xl_metrics_file file;
    int64_t steps, samples;
    xl_metric_window train;
    json_t *rates;         // of the latest step before a checkpoint; NULL once there is a later one
    int64_t timed_samples; // of the window's, those that this launch took
    double window_started; // moved on by the time that validation takes
    double last_step_ended;
    xl_progress progress;
    json_t *latest;
};

static void add_rates(const xl_recorder *self, json_t *row) {
    if (self->rates)
        json_object_update(row, self->rates);
    else if (self->steps > 0)
        xl_add_rates(self->run->session->updater, self->steps - 1, row);
}

static json_t *save(const void *recorder) {
    const xl_recorder *self = recorder;
    json_t *rates = json_object();
    add_rates(self, rates);
    return json_pack("{sI sI so so}", "rows", (json_int_t)self->file.rows, "samples",
                     (json_int_t)self->samples, "window", xl_save_window(&self->train), "rates",
                     rates);
}

static xl_status restore(void *recorder, const json_t *saved) {
    xl_recorder *self = recorder;
    self->file.rows = xl_count_in_json(json_object_get(saved, "rows"));
    self->samples = xl_count_in_json(json_object_get(saved, "samples"));
    self->rates = json_object_get(saved, "rates");
    xl_restore_window(&self->train, json_object_get(saved, "window"));
    return XL_OK;
}

xl_recorder *xl_open_recorder(xl_run *run) {
    xl_session *session = run->session;
    xl_recorder *self = XL_NEW(session->arena, xl_recorder);
    *self = (xl_recorder){run, .train = xl_open_window(session->arena, &session->train),
                          .latest = xl_own_json(session->arena, json_object())};
    XL_PUSH(session->arena, session->host_states, {"metrics", self, save, restore});
    return self;
}

xl_status xl_start_recording(xl_recorder *self, const char *earlier) {
    const xl_run *run = self->run;
    if (!run->folder)
        return XL_OK;
    self->steps = run->step;
    self->window_started = self->last_step_ended = xl_seconds();
    self->progress = xl_start_progress(run->session->length, run->step);
    XL_TRY(xl_open_metrics_file(run->session->arena, xl_run_file(run->folder, "metrics.jsonl"),
                                earlier, self->file.rows, &self->file));
    xl_start_loggers(run, self->file.rows);
    return XL_OK;
}

static json_t *start_row(const xl_recorder *self) {
    return json_pack("{sI sI sI sf}", "step", (json_int_t)self->steps, "epoch",
                     (json_int_t)xl_epoch_at(self->run->session->length, self->steps), "samples",
                     (json_int_t)self->samples, "time", xl_seconds() - self->run->started);
}

static xl_status write_row(xl_recorder *self, json_t *row, bool always_shown) {
    xl_show_row(&self->progress, row, always_shown);
    json_object_update(self->latest, row);
    return xl_append_row(&self->file, row);
}

static double speed_of(const xl_recorder *self) {
    return (double)self->timed_samples / (self->last_step_ended - self->window_started);
}

static void add_speed(const xl_recorder *self, json_t *row) {
    const xl_session *session = self->run->session;
    json_object_set_new(row, "perf/samples_per_s", json_real(speed_of(self)));
    xl_stream *stream = session->train.batch.stream;
    const double seconds = self->last_step_ended - self->window_started;
    if (stream)
        json_object_set_new(row, "perf/data_wait",
                            json_real(fmin(xl_take_data_wait(stream) / seconds, 1)));
    const xl_array *inputs =
        stream ? &xl_stream_staging(stream)->inputs : &session->train.batch.samples.inputs;
    const int64_t length = xl_elements_from(inputs->shape, 1);
    if (((const xl_task_type *)session->experiment->task->component)->counts_tokens)
        json_object_set_new(row, "perf/tokens_per_s", json_real(speed_of(self) * (double)length));
}

xl_status xl_flush_training_row(xl_recorder *self) {
    if (!self->file.stream || self->train.batches == 0)
        return XL_OK;
    json_t *row = start_row(self);
    xl_close_window(&self->train, row);
    add_rates(self, row);
    if (self->timed_samples > 0)
        add_speed(self, row);
    self->timed_samples = 0;
    self->window_started = self->last_step_ended;
    xl_status status = xl_announce_row(self->run, self->steps, row);
    if (status == XL_OK)
        status = write_row(self, row, self->steps == self->run->session->length.steps);
    json_decref(row);
    return status;
}

xl_status xl_record_step(xl_recorder *self, int64_t step, const xl_report *report) {
    if (!self->file.stream)
        return XL_OK;
    const xl_session *session = self->run->session;
    const xl_metric *loss = &session->train.graph->objective;
    const int64_t rows = xl_batch_rows(&session->train.batching, step);
    xl_add_to_window(&self->train, step, report);
    self->steps = step + 1;
    self->samples += rows;
    self->timed_samples += rows;
    self->rates = NULL;
    self->last_step_ended = xl_seconds();
    xl_show_step(&self->progress, self->steps,
                 self->train.sums[loss->sum] / self->train.sums[loss->count], speed_of(self));
    return self->steps % session->experiment->trainer->log_every_n_steps == 0
               ? xl_flush_training_row(self)
               : XL_OK;
}

xl_status xl_record_evaluation(xl_recorder *self, json_t *figures) {
    if (!self->file.stream)
        return XL_OK;
    json_t *row = start_row(self);
    json_object_update(row, figures);
    const double now = xl_seconds();
    self->window_started += now - self->last_step_ended;
    self->last_step_ended = now;
    const xl_status status = write_row(self, row, true);
    json_decref(row);
    return status;
}

json_t *xl_latest_figures(const xl_recorder *self) {
    return self->latest;
}

FILE *xl_metrics_stream(const xl_recorder *self) {
    return self->file.stream;
}
