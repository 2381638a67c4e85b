// The order of a step's calls, which is the same on every back end.
#include "worker/device/program.h"

#include "core/activity.h"
#include "worker/device/timeline.h"

static bool is_due(const xl_program *program, const xl_call *call, int pass) {
    return call->time == XL_EVERY_PASS ||
           pass == (call->time == XL_FIRST_PASS ? 0 : program->passes - 1);
}

static xl_status issue_collective(const xl_call *call, xl_reducer *reducer) {
    const xl_sum_args *sum = call->args;
    if (call->kind == XL_CALL_START_SUM)
        return reducer->start(reducer, sum->data, sum->count, call->dtype);
    if (call->kind == XL_CALL_START_GATHER)
        return reducer->gather(reducer, sum->data, sum->count, call->dtype);
    if (call->kind == XL_CALL_START_BROADCAST)
        return reducer->broadcast(reducer, sum->data, sum->count, call->dtype, sum->root);
    XL_TRY_SPENDING(XL_WAITING, reducer->finish(reducer));
    return XL_OK;
}

static xl_status note_time(const xl_program *program, const xl_call *call, xl_span_kind kind) {
    return program->timeline ? xl_time_call(program->timeline, call, kind) : XL_OK;
}

xl_status xl_walk_program(const xl_program *program, xl_reducer *reducer, xl_call_issuer *issue,
                          void *context) {
    if (program->timeline)
        XL_TRY(xl_start_timing(program->timeline));
    for (int pass = 0; pass < program->passes; pass++)
        for (int i = 0; i < program->calls.count; i++) {
            const xl_call *call = program->calls.items[i];
            const bool computes = call->kind == XL_CALL_KERNEL || call->kind == XL_CALL_ROUTINE;
            if (!is_due(program, call, pass) || (!computes && !reducer))
                continue;
            XL_TRY(computes ? issue(context, call, &program->ticket->passes[pass])
                            : issue_collective(call, reducer));
            xl_note_progress();
            XL_TRY(note_time(program, call,
                             computes || call->kind == XL_CALL_FINISH_SUMS ? XL_SPAN_CALL
                                                                           : XL_SPAN_TRANSFER));
            if (!reducer || !reducer->progress)
                continue;
            XL_TRY(reducer->progress(reducer));
            XL_TRY(note_time(program, call, XL_SPAN_PROGRESS));
        }
    return XL_OK;
}

xl_status xl_prepare_routines(xl_program *program,
                              xl_status (*prepare)(void *context, xl_call *call), void *context) {
    for (int i = 0; i < program->calls.count; i++) {
        xl_call *call = program->calls.items[i];
        const xl_status status = call->kind == XL_CALL_ROUTINE ? prepare(context, call) : XL_OK;
        if (status != XL_OK)
            return xl_fail(status, "%s: %s", call->scope, xl_error_message());
    }
    return XL_OK;
}
