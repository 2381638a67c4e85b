// Gives each logger a courier, and decides how long the end of a launch waits for them.
#include "worker/loggers/loggers.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectives/abort.h"
#include "core/activity.h"
#include "core/clock.h"
#include "core/log.h"
#include "worker/loggers/courier.h"
#include "worker/loggers/ledger.h"
#include "worker/task/signals.h"

// In seconds. The last lets a courier that is told to give up release its connection or process.
#define WAIT_WHEN_STOPPED 4.5
#define WAIT_WHEN_ABORTED 2.0
#define WAIT_WHEN_EXPIRED 0.25

typedef struct {
    xl_arena *arena;
    XL_LIST(xl_courier *) couriers;
} crew;

static crew *_Atomic current; // whichever thread takes it ends it

xl_status xl_check_loggers(const xl_experiment *experiment) {
    for (int i = 0; i < experiment->logger.count; i++) {
        const xl_object *logger = experiment->logger.items[i].object;
        if (xl_logger_type_of(logger)->check)
            XL_TRY(xl_logger_type_of(logger)->check(logger));
    }
    return XL_OK;
}

static bool needs_time(const crew *self, double waited) {
    for (int i = 0; i < self->couriers.count; i++)
        if (xl_courier_needs_time(self->couriers.items[i], waited))
            return true;
    return false;
}

static void wait_for(const crew *self, double limit) {
    const double began = xl_seconds();
    bool has_said = false;
    for (double waited = 0; waited < limit && needs_time(self, waited);) {
        usleep(waited < 0.05 ? 500 : 10000);
        xl_note_progress();
        waited = xl_seconds() - began;
        if (xl_stop_signal())
            limit = fmin(limit, waited + WAIT_WHEN_STOPPED);
        if (waited > 1 && isinf(limit) && !has_said) {
            xl_log("Waiting for the loggers");
            has_said = true;
        }
    }
}

static void end(xl_outcome outcome, double ended, double limit) {
    crew *self = atomic_exchange(&current, NULL);
    if (!self)
        return;
    for (int i = 0; i < self->couriers.count; i++)
        xl_recall_courier(self->couriers.items[i], outcome, ended);
    wait_for(self, limit);
    for (int i = 0; i < self->couriers.count; i++)
        xl_expire_courier(self->couriers.items[i]);
    const double deadline = xl_seconds() + WAIT_WHEN_EXPIRED;
    for (int i = 0; i < self->couriers.count; i++)
        xl_dismiss_courier(self->couriers.items[i], deadline);
    xl_arena_free(self->arena);
}

static void end_on_abort(void) {
    end(XL_RUN_FAILED, xl_unix_time(), WAIT_WHEN_ABORTED);
}

void xl_end_loggers(xl_outcome outcome, bool hurries) {
    end(outcome, xl_unix_time(), hurries ? WAIT_WHEN_STOPPED : INFINITY);
}

static xl_status start(const xl_courier_brief *brief, xl_labelled_objects loggers) {
    xl_arena *arena = xl_arena_new();
    crew *self = xl_duplicate(arena, &(crew){arena}, sizeof *self);
    xl_status status = XL_OK;
    for (int i = 0; i < loggers.count && status == XL_OK; i++) {
        xl_courier *courier = NULL;
        status = xl_start_courier(brief, loggers.items[i], &courier);
        if (courier)
            XL_PUSH(arena, self->couriers, courier);
    }
    current = self;
    xl_notify_on_abort(end_on_abort);
    return status;
}

// Fills in the brief's tags, and stores its ledger.
static xl_status settle_ledger(xl_courier_brief *brief, json_t *ledger) {
    const xl_run_folder *folder = brief->folder;
    const char *path = xl_run_file(folder, "hparams.json");
    json_error_t error;
    json_t *settings = xl_own_json(folder->arena, json_load_file(path, 0, &error));
    if (!settings)
        return xl_fail(XL_FAILED, "cannot read %s: %s", path, error.text);
    json_t *tags = xl_own_json(folder->arena, json_object());
    xl_sort_settings(ledger, settings, tags);
    brief->tags = tags;
    return xl_save_json(xl_run_file(folder, XL_LEDGER), ledger);
}

static xl_status start_launch(const xl_run *run, int64_t rows) {
    json_t *ledger = xl_read_ledger(run->folder);
    xl_courier_brief brief = {run->folder, ledger,
                              .trains_on_cpu = run->session->device->backend == &xl_cpu_backend};
    xl_add_launch(ledger, rows, xl_unix_time() - (xl_seconds() - run->started));
    XL_TRY(settle_ledger(&brief, ledger));
    return start(&brief, run->session->experiment->logger);
}

// A launch without loggers may still replace rows that an earlier one's have sent.
void xl_start_loggers(const xl_run *run, int64_t rows) {
    if ((run->session->experiment->logger.count > 0 ||
         xl_file_exists(xl_run_file(run->folder, XL_LEDGER))) &&
        start_launch(run, rows) != XL_OK)
        xl_warn("the loggers wait for the run's next launch: %s", xl_error_message());
}

static xl_status catch_up(const xl_run_folder *folder, xl_labelled_objects loggers) {
    json_t *ledger = xl_read_ledger(folder);
    xl_courier_brief brief = {folder, ledger};
    xl_labelled_objects behind = {0};
    for (int i = 0; i < loggers.count; i++)
        if (!xl_logger_is_done(&brief, loggers.items[i]))
            XL_PUSH(folder->arena, behind, loggers.items[i]);
    if (behind.count == 0)
        return XL_OK;
    struct stat metrics;
    if (stat(xl_run_file(folder, "metrics.jsonl"), &metrics) != 0)
        return xl_fail_errno(XL_FAILED, "cannot read the metrics in %s", folder->path);
    XL_TRY(xl_lock_folder(folder));
    XL_TRY(settle_ledger(&brief, ledger));
    for (int i = 0; i < behind.count; i++)
        xl_log("Bringing the logger %s up to date", behind.items[i].label);
    const xl_status status = start(&brief, behind);
    end(XL_RUN_FINISHED, fmax((double)metrics.st_mtime + 1, xl_ledger_start(ledger)), INFINITY);
    return status;
}

void xl_catch_up_loggers(const xl_run *run) {
    if (catch_up(run->folder, run->session->experiment->logger) != XL_OK)
        xl_warn("the loggers cannot catch up: %s", xl_error_message());
}
