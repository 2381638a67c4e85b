// The host writes tickets and launches steps, and reads each report a fixed number of steps later.
// Every rank reads the same report at the same point, so all act on it together.
#include "worker/task/fit.h"

#include <inttypes.h>

#include "collectives/pace.h"
#include "collectives/world.h"
#include "core/activity.h"
#include "worker/callbacks/events.h"
#include "worker/checkpoint/checkpoint.h"
#include "worker/task/any_ranks.h"
#include "worker/task/diverged.h"
#include "worker/task/evaluation.h"

static json_t *save_loop(const void *self) {
    const xl_run *run = self;
    return json_pack("{sI sb}", "validated_step", (json_int_t)run->validated_step, "ended_early",
                     run->ended_early);
}

static xl_status restore_loop(void *self, const json_t *saved) {
    xl_run *run = self;
    run->validated_step = json_integer_value(json_object_get(saved, "validated_step"));
    run->ended_early = json_is_true(json_object_get(saved, "ended_early"));
    return XL_OK;
}

void xl_keep_loop_state(xl_run *run) {
    XL_PUSH(run->session->arena, run->session->host_states, {"loop", run, save_loop, restore_loop});
}

static xl_status fail_not_finite(const xl_session *session, const xl_report *report, int64_t step) {
    const xl_report first = *report;
    while (xl_must_collect(session->train.step, true)) // frozen, but their collectives must end
        XL_TRY(xl_collect_step(session->train.step, &report));
    if (first.faulty_variable)
        return xl_world_fail_together(xl_fail_fixed_point(session->variables, &first, step));
    return xl_world_fail_together(xl_fail(XL_FAILED,
                                          "the loss or its gradient is not finite at step %" PRId64
                                          ": " XL_DIVERGED_ADVICE ", or normalise the inputs",
                                          step));
}

static xl_status collect_training(xl_run *run, bool all) {
    const xl_phase *train = &run->session->train;
    while (xl_must_collect(train->step, all)) {
        const int64_t index = run->step - (train->step->launched - train->step->collected);
        const xl_report *report = NULL;
        XL_TRY(xl_collect_step(train->step, &report));
        if (report->non_finite)
            return fail_not_finite(run->session, report, index + 1);
        xl_read_requests(&run->requests, train->graph, report);
        XL_TRY(xl_record_step(run->recorder, index, report));
        XL_TRY(xl_announce_batch(run, index + 1));
    }
    return XL_OK;
}

static xl_status launch_training(xl_run *run) {
    const xl_session *session = run->session;
    const int64_t step = run->step++;
    xl_set_activity("training", run->step);
    xl_ticket *ticket = NULL;
    XL_TRY(xl_write_ticket(&session->train, step, session->length.steps, &ticket));
    xl_write_requests(run, ticket);
    run->has_unsaved_work = true;
    XL_TRY(xl_launch_update(session->updater, session->schedule, step));
    return xl_announce_launch(run);
}

static bool must_stop(const xl_run *run) {
    return run->requests.agreed[XL_REQUEST_STOP];
}

static xl_status score(xl_run *run, bool announced, json_t *figures) {
    xl_set_activity("validation", run->step);
    XL_TRY(xl_swap_evaluated_weights(run));
    XL_TRY(xl_run_evaluation(&run->session->val, run, figures));
    if (json_object_size(figures) > 0) {
        XL_TRY(xl_record_evaluation(run->recorder, figures));
        run->validated_step = run->step;
        if (announced) {
            xl_schedule_validated(run->session->schedule, run->step, figures);
            XL_TRY(xl_announce_validation(run, figures));
        }
    }
    return xl_swap_evaluated_weights(run);
}

// A request to stop may cut it short.
static xl_status validate(xl_run *run, bool announced) {
    json_t *figures = json_object();
    const xl_status status = score(run, announced, figures);
    json_decref(figures);
    return status;
}

static xl_status save(xl_run *run, bool awaited) {
    if (run->has_unsaved_work) {
        XL_TRY(xl_save_checkpoint(run, awaited));
        XL_TRY(xl_announce_checkpoint(run));
    } else if (awaited) {
        XL_TRY(xl_world_agree(xl_wait_for_saver(run->saver)));
    }
    xl_note_save(&run->requests);
    return XL_OK;
}

xl_status xl_stop_run(xl_run *run) {
    XL_TRY(save(run, true));
    const char *reason = run->requests.stop_reason;
    return xl_world_agree(reason ? xl_fail(XL_STOPPED,
                                           "Stopped at step %" PRId64 " of %" PRId64 ": %s",
                                           run->step, run->session->length.steps, reason)
                                 : XL_OK);
}

bool xl_run_is_complete(const xl_run *run) {
    return run->ended_early || run->step >= run->session->length.steps;
}

static bool has_steps_left(const xl_run *run) {
    return !xl_run_is_complete(run) && run->step < run->pause_at;
}

static bool falls_on(const xl_run *run, int64_t period) {
    return period != XL_UNSET && run->step > 0 && run->step % period == 0;
}

static bool lacks_validation(const xl_run *run) {
    return run->session->val.step && run->validated_step != run->step;
}

static bool is_validation_due(const xl_run *run) {
    return lacks_validation(run) && falls_on(run, run->session->validation_period);
}

static bool is_save_due(const xl_run *run) {
    return run->requests.agreed[XL_REQUEST_SAVE] ||
           falls_on(run, run->session->experiment->trainer->checkpoint_every_n_steps);
}

// What happens between two steps, with none in flight.
static xl_status pass_boundary(xl_run *run) {
    if (is_validation_due(run) && has_steps_left(run) && !must_stop(run)) {
        XL_TRY(validate(run, true));
        run->has_unsaved_work |= !lacks_validation(run);
    }
    if (!has_steps_left(run))
        return XL_OK;
    if (must_stop(run))
        return xl_stop_run(run);
    return is_save_due(run) ? save(run, false) : XL_OK;
}

// The checkpoint comes before all that only the last step has, so a run that goes on from it is the
// same as one that never ended there.
static xl_status conclude(xl_run *run) {
    XL_TRY(save(run, true));
    XL_TRY(xl_flush_training_row(run->recorder));
    if (lacks_validation(run))
        XL_TRY(validate(run, xl_run_is_complete(run) || is_validation_due(run)));
    return lacks_validation(run) ? xl_stop_run(run) : XL_OK;
}

xl_status xl_fit(xl_run *run) {
    xl_pace pace = {0};
    XL_TRY(pass_boundary(run));
    while (has_steps_left(run)) {
        XL_TRY(launch_training(run));
        XL_TRY(collect_training(run, false));
        XL_TRY(xl_compare_pace(&pace, !has_steps_left(run)));

        const bool ends_epoch = falls_on(run, run->session->length.steps_per_epoch) &&
                                xl_callbacks_watch_epochs(run->session);
        if (ends_epoch || is_validation_due(run) || is_save_due(run) || must_stop(run) ||
            !has_steps_left(run)) {
            XL_TRY(collect_training(run, true));
            XL_TRY(ends_epoch ? xl_announce_epoch(run) : XL_OK);
            XL_TRY(pass_boundary(run));
        }
    }
    return conclude(run);
}
