// Loggers: components that carry a run's settings and the rows of its metrics.jsonl to a tracker.
#pragma once

#include "core/labelled.h"

// Plugin API:

extern const xl_kind xl_logger_kind;

// The first member of every logger's state.
typedef struct {
    xl_object object;
    const char *prefix;
    double flush_secs, close_timeout;
} xl_logger;

#define XL_LOGGER_OPTIONS(seconds_to_close)                                                        \
    XL_TEXT(xl_logger, prefix, "Goes before each metric's name, with a dash"),                     \
        XL_NUMBER(xl_logger, flush_secs, "Seconds between looks for new rows", .fallback = "2",    \
                  .range = "[0.01, 86400]"),                                                       \
        XL_NUMBER(xl_logger, close_timeout, "Seconds that the end of a run may wait for the rest", \
                  .fallback = #seconds_to_close, .range = "[0, 86400]")

typedef struct {
    const char *name; // "val/loss", after any prefix
    double value;     // NaN where it was not finite
} xl_figure;

typedef struct {
    int64_t step, epoch, samples;
    double time;      // seconds since its launch
    double unix_time; // the same whenever this row is sent
    XL_LIST(xl_figure) figures;
} xl_row;

typedef enum { XL_RUN_FINISHED, XL_RUN_STOPPED, XL_RUN_FAILED } xl_outcome;

// One logger's view of its run. Nothing here holds a value from the environment.
typedef struct {
    xl_arena *arena;    // freed after `close`, or after any call that fails
    const char *label;  // the logger's, in the config
    const char *name;   // the experiment's
    const char *title;  // the name and that of the run's folder
    const char *id;     // 16 random hex digits, the same in every launch of this run
    const char *folder; // the logger's own, inside the run's
    json_t *parameters; // flat, and the same in every launch
    json_t *tags;       // flat: the settings and facts that may differ between launches
    json_t *options;    // the logger's own, in the form that may be sent
    json_t *state;      // an object for the logger to fill, which later launches get back
    int64_t rows;       // that the tracker has; set it to 0 in `open` to get them all again
    double started;     // the run, in Unix seconds
    double ended;       // for `close`
    bool trains_on_cpu; // so a logger's work takes time from the steps
} xl_tracking;

// `open`, `write` and `close` run on rank 0, in a thread of this logger's own, and may block. After
// one fails, `open` is called again later and the rows that were not taken come again. After
// XL_BAD_INPUT, later is at the end of the launch.
typedef struct {
    xl_component component;
    bool keeps_at_close; // rows count as taken only once `close` has succeeded
    // Optional. Refuses, before training, what the environment lacks.
    xl_status (*check)(const void *self);
    xl_status (*open)(void *self, xl_tracking *tracking); // optional
    // Steps go back after a resume, to the checkpoint's.
    xl_status (*write)(void *self, xl_tracking *tracking, const xl_row *rows, int count);
    xl_status (*close)(void *self, xl_tracking *tracking, xl_outcome outcome); // optional
} xl_logger_type;

// Whether the launch is waiting for this logger to end, and whether it has given up.
bool xl_tracking_ends(const xl_tracking *tracking);
bool xl_tracking_expired(const xl_tracking *tracking);
// Stores `state` now, rather than when the call returns.
xl_status xl_save_tracking(xl_tracking *tracking);
// Forgets `state` and `rows` unless earlier launches gave the same text, of which a hash is kept.
void xl_aim_tracking(xl_tracking *tracking, const char *destination);

// Internal:

extern const xl_option_type xl_loggers_option;

#define XL_LOGGERS(...)                                                                     \
    XL_OPTION(xl_loggers_option, xl_labelled_objects, __VA_ARGS__, .kind = &xl_logger_kind, \
              .neutral = true)

static inline const xl_logger_type *xl_logger_type_of(const xl_object *logger) {
    return (const xl_logger_type *)logger->component;
}

static inline const char *xl_or_empty(const char *text) {
    return text ? text : "";
}

#define XL_NO_MODEL_UPLOAD "weights stay in the run folder and are not uploaded: set it to false"

double xl_unix_time(void);
// One of the logger's text options as it may be sent; NULL if it is unset or empty.
const char *xl_sendable_option(const xl_tracking *tracking, const char *name);
// Text as it is, a number in its shortest form, and anything else as JSON.
const char *xl_tracked_text(xl_arena *arena, const json_t *value);
