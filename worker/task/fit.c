// The host writes tickets and launches steps, and reads each report a fixed number of steps later.
// Every rank reads the same report at the same point, so all act on it together.
#include "worker/task/fit.h"

#include <inttypes.h>

#include "collectives/world.h"
#include "worker/task/any_ranks.h"

static xl_ticket *write_ticket(const xl_phase *phase, int64_t batch) {
    xl_ticket *ticket = xl_next_ticket(phase->step);
    xl_assign_batch(&phase->batching, batch, ticket->passes,
                    xl_ticket_samples(phase->step, ticket));
    return ticket;
}

// Leaves room for the next launch or, with `all`, nothing in flight.
static bool must_collect(const xl_step *step, bool all) {
    return all ? step->collected < step->launched : xl_step_is_full(step);
}

static xl_status collect_training(const xl_session *session, xl_recorder *recorder, bool all) {
    xl_step *step = session->train.step;
    while (must_collect(step, all)) {
        const int64_t index = step->collected;
        const xl_report *report = NULL;
        XL_TRY(xl_collect_step(step, &report));
        if (report->non_finite) {
            while (must_collect(step, true)) // these are frozen, but their collectives must end
                XL_TRY(xl_collect_step(step, &report));
            if (report->faulty_variable)
                return xl_world_fail_together(
                    xl_fail_fixed_point(session->variables, report, index + 1));
            return xl_world_fail_together(
                xl_fail(XL_FAILED,
                        "the loss or its gradient is not finite at step %" PRId64
                        ": lower the learning rate, or normalise the inputs",
                        index + 1));
        }
        XL_TRY(xl_record_step(recorder, index, report));
    }
    return XL_OK;
}

xl_status xl_run_evaluation(const xl_phase *val, xl_report_taker *take, void *taker) {
    const int64_t batches = xl_batches_per_epoch(&val->batching);
    for (int64_t batch = 0, collected = 0; batch < batches; batch++) {
        write_ticket(val, batch);
        XL_TRY(xl_launch_step(val->step));
        while (must_collect(val->step, batch + 1 == batches)) {
            const xl_report *report = NULL;
            XL_TRY(xl_collect_step(val->step, &report));
            take(taker, collected++, report);
        }
    }
    return XL_OK;
}

static void record_batch(void *recorder, int64_t batch, const xl_report *report) {
    xl_record_validation_batch(recorder, batch, report);
}

static xl_status validate(const xl_phase *val, xl_recorder *recorder) {
    if (!val->step)
        return XL_OK;
    XL_TRY(xl_run_evaluation(val, record_batch, recorder));
    return xl_record_validation_end(recorder);
}

xl_status xl_fit(const xl_session *session, xl_recorder *recorder) {
    const xl_experiment *experiment = session->experiment;
    const xl_run_length length = session->length;
    const int64_t given_period = experiment->trainer->val_every_n_steps;
    const int64_t period = given_period == XL_UNSET ? length.steps_per_epoch : given_period;
    for (int64_t step = 0; step < length.steps; step++) {
        write_ticket(&session->train, step);
        XL_TRY(xl_launch_update(session->updater, session->schedule, step));

        const bool validates = session->val.step && (step + 1) % period == 0;
        const bool last = step + 1 == length.steps;
        XL_TRY(collect_training(session, recorder, validates || last));
        if (validates && !last)
            XL_TRY(validate(&session->val, recorder));
    }
    return validate(&session->val, recorder);
}
