// metrics.jsonl is the only queue: a courier remembers how far its tracker has come, and goes on
// from there after a failure or in the next launch.
#include "worker/loggers/courier.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/clock.h"
#include "core/disclose.h"
#include "core/log.h"
#include "core/secrets.h"
#include "core/threads.h"
#include "worker/loggers/ledger.h"
#include "worker/loggers/row_reader.h"

enum { ROWS_AT_ONCE = 500, LONGEST_PAUSE = 60, LAST_TRIES = 3 };

struct xl_courier {
    xl_tracking tracking; // first, so that it leads back here
    xl_arena *arena;
    xl_logger *logger;
    const char *run_folder;
    const json_t *ledger;
    xl_row_reader reader;
    int64_t kept_rows; // that the tracker has even if this process is killed
    int failures;      // in a row
    bool is_closed;
    char failure[XL_MAX_MESSAGE];

    pthread_t thread;
    sem_t recall;
    xl_outcome outcome; // written before `ends`
    atomic_bool ends, expired, is_done;
};

bool xl_tracking_ends(const xl_tracking *tracking) {
    return ((const xl_courier *)tracking)->ends;
}

bool xl_tracking_expired(const xl_tracking *tracking) {
    return ((const xl_courier *)tracking)->expired;
}

static const char *folder_of(xl_arena *arena, const xl_run_folder *run, const char *label) {
    return xl_format(arena, "%s/loggers/%s", run->path, label);
}

static const char *state_path(xl_arena *arena, const char *folder) {
    return xl_format(arena, "%s/state.json", folder);
}

static json_t *read_state(xl_arena *arena, const char *folder) {
    return xl_own_json(arena, json_load_file(state_path(arena, folder), 0, NULL));
}

static json_int_t hash_options(xl_arena *arena, const json_t *options) {
    const char *text = xl_json_text(arena, options);
    return XXH32(text, strlen(text), 0);
}

xl_status xl_save_tracking(xl_tracking *tracking) {
    xl_courier *self = (xl_courier *)tracking;
    if (self->expired) // the folder may be another launch's by now
        return xl_fail(XL_FAILED, "time ran out");
    xl_arena *arena = xl_arena_new();
    self->kept_rows = xl_min(self->kept_rows, tracking->rows);
    json_t *record =
        json_pack("{ss sI sI sb sI sO}", "id", tracking->id, "launches",
                  (json_int_t)xl_count_launches(self->ledger), "rows", (json_int_t)self->kept_rows,
                  "closed", self->is_closed && self->outcome == XL_RUN_FINISHED, "options",
                  hash_options(arena, tracking->options), "state", tracking->state);
    const xl_status status = xl_save_json(state_path(arena, tracking->folder), record);
    json_decref(record);
    xl_arena_free(arena);
    return status;
}

bool xl_logger_is_done(const xl_courier_brief *brief, xl_labelled logger) {
    xl_arena *arena = brief->folder->arena;
    const json_t *saved = read_state(arena, folder_of(arena, brief->folder, logger.label));
    return json_is_true(json_object_get(saved, "closed")) &&
           json_integer_value(json_object_get(saved, "launches")) ==
               xl_count_launches(brief->ledger) &&
           json_integer_value(json_object_get(saved, "options")) ==
               hash_options(arena, xl_disclose(arena, logger.object));
}

// The id is stored before any tracker hears of it.
static xl_status recover(xl_courier *self) {
    xl_tracking *tracking = &self->tracking;
    const json_t *saved = read_state(self->arena, tracking->folder);
    json_int_t launches = 0;
    json_int_t rows = 0;
    if (json_unpack((json_t *)saved, "{ss sI sI so}", "id", &tracking->id, "launches", &launches,
                    "rows", &rows, "state", &tracking->state) == 0 &&
        json_is_object(tracking->state) && launches >= 0 && rows >= 0) {
        self->kept_rows = xl_surviving_rows(self->ledger, launches, rows);
        return XL_OK;
    }
    uint64_t id = 0;
    tracking->id = NULL;
    if (getentropy(&id, sizeof id) != 0)
        return xl_fail_errno(XL_FAILED, "cannot draw an id");
    tracking->id = xl_format(self->arena, "%016" PRIx64, id);
    tracking->state = xl_own_json(self->arena, json_object());
    XL_TRY(xl_make_folders(tracking->folder));
    return xl_save_tracking(tracking);
}

static void rest(xl_courier *self, double seconds) {
    const struct timespec deadline = xl_deadline_in(seconds);
    if (!self->ends)
        sem_clockwait(&self->recall, CLOCK_MONOTONIC, &deadline);
}

static xl_status send_rows(xl_courier *self, bool *has_more) {
    xl_tracking *tracking = &self->tracking;
    const xl_logger_type *type = xl_logger_type_of(&self->logger->object);
    xl_arena *scratch = xl_arena_new();
    const xl_metric_rows rows =
        xl_read_metric_rows(scratch, &self->reader, tracking->rows, ROWS_AT_ONCE);
    const xl_status status =
        rows.count ? type->write(self->logger, tracking, rows.items, rows.count) : XL_OK;
    xl_arena_free(scratch);
    *has_more = rows.count == ROWS_AT_ONCE;
    if (status != XL_OK || rows.count == 0)
        return status;
    tracking->rows = self->reader.lines;
    if (self->failures > 0)
        xl_log("The logger %s works again", tracking->label);
    self->failures = 0;
    if (type->keeps_at_close)
        return XL_OK;
    self->kept_rows = tracking->rows;
    return xl_save_tracking(tracking);
}

// From `open` to `close`, unless something fails.
static xl_status serve(xl_courier *self) {
    xl_tracking *tracking = &self->tracking;
    const xl_logger_type *type = xl_logger_type_of(&self->logger->object);
    XL_TRY(tracking->id ? xl_make_folders(tracking->folder) : recover(self));
    tracking->rows = self->kept_rows;
    XL_TRY(type->open ? type->open(self->logger, tracking) : XL_OK);
    XL_TRY(xl_save_tracking(tracking));
    XL_TRY(xl_open_row_reader(tracking->arena,
                              xl_format(tracking->arena, "%s/metrics.jsonl", self->run_folder),
                              &self->reader));
    for (bool is_last = false, has_more = false; !is_last || has_more;) {
        if (self->expired)
            return xl_fail(XL_FAILED, "time ran out");
        is_last = self->ends;
        XL_TRY(send_rows(self, &has_more));
        rest(self, has_more ? 0 : self->logger->flush_secs);
    }
    XL_TRY(type->close ? type->close(self->logger, tracking, self->outcome) : XL_OK);
    self->kept_rows = tracking->rows;
    self->is_closed = true;
    return xl_save_tracking(tracking);
}

static void *work(void *courier) {
    xl_courier *self = courier;
    for (int last_tries = 0; last_tries < LAST_TRIES && !self->expired;) {
        last_tries += self->ends;
        self->tracking.arena = xl_arena_new();
        const xl_status status = serve(self);
        snprintf(self->failure, sizeof self->failure, "%s", xl_error_message());
        xl_arena_free(self->tracking.arena);
        if (self->is_closed || (status == XL_BAD_INPUT && last_tries > 0))
            break;
        if (self->failures++ == 0 && !self->ends)
            xl_warn("the logger %s will try again later, and training goes on: %s",
                    self->tracking.label, self->failure);
        if (last_tries > 0 && last_tries < LAST_TRIES)
            usleep(100000 * last_tries);
        rest(self, status == XL_BAD_INPUT
                       ? 1e9
                       : fmin(ldexp(self->logger->flush_secs, self->failures - 1), LONGEST_PAUSE));
    }
    self->is_done = true;
    return NULL;
}

static json_t *copy_json(xl_arena *arena, const json_t *value) {
    return xl_own_json(arena, json_deep_copy(value));
}

static xl_tracking describe_run(xl_arena *arena, const xl_courier_brief *brief, const char *label) {
    xl_tracking tracking = {.label = xl_format(arena, "%s", label),
                            .folder = folder_of(arena, brief->folder, label),
                            .parameters = copy_json(arena, xl_ledger_parameters(brief->ledger)),
                            .tags = copy_json(arena, brief->tags),
                            .started = xl_ledger_start(brief->ledger),
                            .trains_on_cpu = brief->trains_on_cpu};
    tracking.name = xl_or_empty(json_string_value(json_object_get(tracking.tags, "name")));
    const char *path = xl_without_secrets(arena, xl_real_path(arena, brief->folder->path));
    const char *slash = strrchr(path, '/');
    const char *last = slash ? slash + 1 : path;
    const bool is_text = xl_own_json(arena, json_string(last)) != NULL;
    tracking.title = is_text ? xl_format(arena, "%s/%s", tracking.name, last) : tracking.name;
    return tracking;
}

static xl_status launch(xl_courier *self, const xl_object *logger) {
    xl_arena *arena = self->arena;
    xl_bytes packed;
    XL_TRY(xl_node_pack(arena, logger->node, &packed));
    XL_TRY(xl_configure(arena, &xl_logger_kind, xl_node_unpack(arena, packed),
                        xl_format(arena, "%s", logger->path), (xl_object **)&self->logger));
    self->tracking.options = xl_disclose(arena, &self->logger->object);
    self->reader = (xl_row_reader){.ledger = self->ledger,
                                   .prefix = xl_sendable_option(&self->tracking, "prefix")};
    sem_init(&self->recall, 0, 0);
    const int error = xl_start_thread(&self->thread, work, self);
    return error ? xl_fail(XL_FAILED, "cannot start a thread: %s", strerror(error)) : XL_OK;
}

xl_status xl_start_courier(const xl_courier_brief *brief, xl_labelled logger,
                           xl_courier **courier) {
    xl_arena *arena = xl_arena_new();
    xl_courier *self = XL_NEW(arena, xl_courier);
    self->arena = arena;
    self->tracking = describe_run(arena, brief, logger.label);
    self->run_folder = xl_format(arena, "%s", brief->folder->path);
    self->ledger = copy_json(arena, brief->ledger);
    const xl_status status = launch(self, logger.object);
    *courier = status == XL_OK ? self : NULL;
    if (status != XL_OK)
        xl_arena_free(arena);
    return status;
}

void xl_recall_courier(xl_courier *self, xl_outcome outcome, double ended) {
    self->outcome = outcome;
    self->tracking.ended = ended;
    self->ends = true;
    sem_post(&self->recall);
}

bool xl_courier_needs_time(const xl_courier *self, double waited) {
    return !self->is_done && waited < self->logger->close_timeout;
}

void xl_expire_courier(xl_courier *self) {
    self->expired = !self->is_done;
}

void xl_dismiss_courier(xl_courier *self, double deadline) {
    while (!self->is_done && xl_seconds() < deadline)
        usleep(2000);
    const bool is_done = self->is_done;
    if (!is_done || !self->is_closed)
        xl_warn("the logger %s is behind metrics.jsonl: %s. It catches up in the run's next "
                "launch, even once that is finished: explaunch %s/config.yaml",
                self->tracking.label, self->expired ? "it did not end in time" : self->failure,
                self->run_folder);
    if (!is_done) {
        pthread_detach(self->thread);
        return;
    }
    pthread_join(self->thread, NULL);
    sem_destroy(&self->recall);
    xl_arena_free(self->arena);
}
