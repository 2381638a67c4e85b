// The order of a step's calls, which is the same on every back end.
#include "worker/device/program.h"

#include "core/activity.h"

static bool is_due(const xl_program *program, const xl_call *call, int pass) {
    return call->time == XL_EVERY_PASS ||
           pass == (call->time == XL_FIRST_PASS ? 0 : program->passes - 1);
}

static xl_status communicate(xl_reducer *reducer, const xl_call *call) {
    const xl_sum_args *sum = call->args;
    if (call->kind == XL_CALL_START_SUM)
        XL_TRY(reducer->start(reducer, sum->data, sum->count, call->dtype));
    else if (call->kind == XL_CALL_START_GATHER)
        XL_TRY(reducer->gather(reducer, sum->data, sum->count, call->dtype));
    else if (call->kind == XL_CALL_START_BROADCAST)
        XL_TRY(reducer->broadcast(reducer, sum->data, sum->count, call->dtype, sum->root));
    else if (call->kind == XL_CALL_FINISH_SUMS)
        XL_TRY_SPENDING(XL_WAITING, reducer->finish(reducer));
    return reducer->progress ? reducer->progress(reducer) : XL_OK;
}

xl_status xl_walk_program(const xl_program *program, xl_reducer *reducer, xl_call_issuer *issue,
                          void *context) {
    for (int pass = 0; pass < program->passes; pass++)
        for (int i = 0; i < program->calls.count; i++) {
            const xl_call *call = program->calls.items[i];
            if (!is_due(program, call, pass))
                continue;
            if (call->kind == XL_CALL_KERNEL || call->kind == XL_CALL_ROUTINE)
                XL_TRY(issue(context, call, &program->ticket->passes[pass]));
            xl_note_progress();
            if (reducer)
                XL_TRY(communicate(reducer, call));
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
