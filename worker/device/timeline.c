// Puts a mark between calls, and after each sum that the reducer has ended.
#include "worker/device/timeline.h"

xl_status xl_start_timing(xl_timeline *self) {
    self->sums_ended = self->device->reducer ? self->device->reducer->sums_ended : 0;
    return self->device->backend->mark(self->device, NULL, &self->latest_mark);
}

static xl_status add_span(xl_timeline *self, const xl_call *call, xl_span_kind kind) {
    void *begin = self->latest_mark;
    XL_TRY(self->device->backend->mark(self->device, NULL, &self->latest_mark));
    XL_PUSH(self->device->arena, self->spans, {kind, call, begin, self->latest_mark});
    return XL_OK;
}

// Transfers end in the order in which they started; with `all`, a finish has ended every one.
static xl_status end_transfers(xl_timeline *self, bool all) {
    const xl_reducer *reducer = self->device->reducer;
    for (; self->first_open < self->spans.count; self->first_open++) {
        xl_timed_span *span = &self->spans.items[self->first_open];
        if (span->end_mark)
            continue;
        const bool counted = self->sums_ended < reducer->sums_ended;
        if (!counted && !all)
            break;
        self->sums_ended += counted;
        XL_TRY(self->device->backend->mark(self->device, reducer->stream, &span->end_mark));
    }
    return XL_OK;
}

xl_status xl_time_call(xl_timeline *self, const xl_call *call, xl_span_kind kind) {
    if (kind == XL_SPAN_TRANSFER)
        XL_PUSH(self->device->arena, self->spans, {kind, call, self->latest_mark});
    else if (kind == XL_SPAN_CALL || self->first_open < self->spans.count)
        XL_TRY(add_span(self, call, kind));
    return self->device->reducer ? end_transfers(self, call->kind == XL_CALL_FINISH_SUMS) : XL_OK;
}

xl_status xl_read_timeline(xl_timeline *self) {
    xl_device *device = self->device;
    double previous_transfer_end = 0;
    for (int i = 0; i < self->spans.count; i++) {
        xl_timed_span *span = &self->spans.items[i];
        void *first = self->spans.items[0].begin_mark;
        XL_TRY(device->backend->read_mark(device, first, span->begin_mark, &span->begin));
        XL_TRY(device->backend->read_mark(device, first, span->end_mark, &span->end));
        if (span->kind != XL_SPAN_TRANSFER)
            continue;
        span->begin = fmax(span->begin, previous_transfer_end); // it was queued until then
        previous_transfer_end = span->end;
    }
    return XL_OK;
}
