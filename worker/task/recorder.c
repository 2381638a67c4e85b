// Adds up metric sums between rows, in double precision, and writes their ratios.
#include "worker/task/recorder.h"

#include <unistd.h>

#include "core/clock.h"
#include "worker/task/progress.h"

// The batches since a phase's previous row.
typedef struct {
    double *sums;
    int64_t samples;
} window;

struct xl_recorder {
    const xl_session *session;
    const char *path;
    FILE *file;
    double started;
    int64_t steps, samples;
    window train, val;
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
    self->train.sums = XL_NEW_ARRAY(session->arena, double, session->train.graph->metric_sums);
    if (session->val.step)
        self->val.sums = XL_NEW_ARRAY(session->arena, double, session->val.graph->metric_sums);
    if (!self->file)
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    xl_arena_defer(session->arena, close_file, self->file);
    return XL_OK;
}

static void add_report(window *batches, const xl_phase *phase, int64_t index,
                       const xl_report *report) {
    for (int i = 0; i < phase->graph->metric_sums; i++)
        batches->sums[i] += report->sums[i];
    batches->samples += xl_batch_rows(&phase->batching, index);
}

// A metric that counted nothing is left out. JSON has no NaN, so one that is not finite is null.
static json_t *close_window(const xl_recorder *self, const xl_phase *phase, window *batches) {
    const int64_t epoch = xl_max(self->steps - 1, 0) / self->session->length.steps_per_epoch;
    json_t *row =
        json_pack("{sI sI sI sf}", "step", (json_int_t)self->steps, "epoch", (json_int_t)epoch,
                  "samples", (json_int_t)self->samples, "time", xl_seconds() - self->started);
    for (int i = 0; i < phase->graph->metrics.count; i++) {
        const xl_metric *metric = &phase->graph->metrics.items[i];
        if (batches->sums[metric->count] == 0)
            continue;
        char key[128];
        snprintf(key, sizeof key, "%s/%s", phase->name, metric->name);
        const double mean = metric->compute
                                ? metric->compute(metric, batches->sums)
                                : batches->sums[metric->sum] / batches->sums[metric->count];
        json_object_set_new(row, key, isfinite(mean) ? json_real(mean) : json_null());
    }
    memset(batches->sums, 0, phase->graph->metric_sums * sizeof *batches->sums);
    batches->samples = 0;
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
    add_report(&self->train, &session->train, step, report);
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
    json_t *row = close_window(self, &session->train, &self->train);
    json_object_set_new(
        row, "train/lr",
        json_real(xl_learning_rate(experiment->lr_scheduler, experiment->optimizer->lr, step,
                                   session->length)));
    json_object_set_new(row, "perf/samples_per_s", json_real(speed));
    self->window_started = self->last_step_ended;
    return write_row(self, row, last);
}

void xl_record_validation_batch(xl_recorder *self, int64_t batch, const xl_report *report) {
    if (self->file)
        add_report(&self->val, &self->session->val, batch, report);
}

xl_status xl_record_validation_end(xl_recorder *self) {
    if (!self->file)
        return XL_OK;
    const int64_t samples = self->val.samples;
    json_t *row = close_window(self, &self->session->val, &self->val);
    json_object_set_new(row, "val/samples", json_integer(samples));
    self->window_started += xl_seconds() - self->last_step_ended;
    return write_row(self, row, true);
}

xl_status xl_finish_recording(xl_recorder *self) {
    if (self->file && fsync(fileno(self->file)) != 0)
        return xl_fail_errno(XL_FAILED, "cannot write %s", self->path);
    return XL_OK;
}
