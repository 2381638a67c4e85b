// When each call of a program ran, by the device's own clock.
#pragma once

#include "worker/device/backend.h"

typedef enum {
    XL_SPAN_CALL,     // a kernel or a routine, or the time that the step waits for sums
    XL_SPAN_PROGRESS, // the processor moves sums along after a call
    XL_SPAN_TRANSFER  // a sum or gather, from its start to its end, beside the other calls
} xl_span_kind;

typedef struct {
    xl_span_kind kind;
    const xl_call *call;
    void *begin_mark, *end_mark;
    double begin, end; // seconds from the first, once the timeline is read
} xl_timed_span;

typedef struct xl_timeline {
    xl_device *device;
    XL_LIST(xl_timed_span) spans;
    void *latest_mark;
    int first_open; // no transfer before this span lacks its end
    int64_t sums_ended;
} xl_timeline;

// xl_walk_program makes these two calls: at its start, and after each call or progress.
xl_status xl_start_timing(xl_timeline *self);
xl_status xl_time_call(xl_timeline *self, const xl_call *call, xl_span_kind kind);
// Waits for the device.
xl_status xl_read_timeline(xl_timeline *self);
