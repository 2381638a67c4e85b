// Launches a phase's batches in order, and adds up their reports.
#include "worker/task/evaluation.h"

#include "core/activity.h"
#include "worker/data/stream/stream.h"
#include "worker/run/metric_window.h"

xl_status xl_write_ticket(const xl_phase *phase, int64_t batch, int64_t end, xl_ticket **ticket) {
    *ticket = xl_next_ticket(phase->step);
    return xl_write_batch(&phase->batch, &phase->batching, phase->step, batch, end);
}

bool xl_must_collect(const xl_step *step, bool all) {
    return all ? step->collected < step->launched : xl_step_is_full(step);
}

static xl_status collect(xl_metric_window *window, xl_run *run, bool all) {
    const xl_phase *phase = window->phase;
    while (xl_must_collect(phase->step, all)) {
        const xl_report *report = NULL;
        XL_TRY(xl_collect_step(phase->step, &report));
        xl_add_to_window(window, window->batches, report);
        if (run)
            xl_read_requests(&run->requests, phase->graph, report);
        xl_note_progress();
    }
    return XL_OK;
}

static xl_status evaluate(xl_metric_window *window, xl_run *run, json_t *figures) {
    const xl_phase *phase = window->phase;
    const int64_t batches = xl_batches_per_epoch(&phase->batching);
    for (int64_t batch = 0; batch < batches; batch++) {
        if (run && run->requests.agreed[XL_REQUEST_STOP])
            return collect(window, run, true);
        xl_ticket *ticket = NULL;
        XL_TRY(xl_write_ticket(phase, batch, batches, &ticket));
        if (run)
            xl_write_requests(run, ticket);
        XL_TRY(xl_launch_step(phase->step));
        XL_TRY(collect(window, run, batch + 1 == batches));
    }
    xl_close_window(window, figures);
    return XL_OK;
}

xl_status xl_run_evaluation(const xl_phase *phase, xl_run *run, json_t *figures) {
    xl_arena *arena = xl_arena_new();
    xl_metric_window window = xl_open_window(arena, phase);
    const xl_status status = evaluate(&window, run, figures);
    xl_arena_free(arena);
    return status;
}
