// A validation metric that a component watches, and which way is better.
#pragma once

#include "core/options.h"
#include "worker/graph/graph.h"

enum { XL_INFER_MODE, XL_MINIMISE, XL_MAXIMISE };

// For a state with the fields `const char *monitor` and `int mode`.
#define XL_MONITOR_OPTIONS(state)                                                           \
    XL_TEXT(state, monitor, "The validation metric to watch", .fallback = "val/loss"),      \
        XL_CHOICE(state, mode, "Which way is better; auto knows that for built-in metrics", \
                  .words = XL_WORDS("auto", "min", "max"), .fallback = "auto")

typedef struct {
    const char *key; // in a row of metrics
    double sign;     // 1 if lower is better, else -1
} xl_monitor;

// Checks `owner`'s two options against the metrics of the validation graph, which may be NULL.
xl_status xl_open_monitor(const void *owner, const char *key, int mode, const xl_graph *val,
                          xl_monitor *monitor);
// NaN if the row has no finite value for it.
double xl_monitored_value(const xl_monitor *monitor, const json_t *row);
