// The limits stay as they are, so the schedule that is checked is that of the real run.
#include "worker/task/dev_run.h"

#include "collectives/world.h"
#include "core/activity.h"
#include "core/log.h"
#include "worker/run/metric_window.h"
#include "worker/run/summary.h"
#include "worker/task/evaluation.h"

void xl_settle_dev_run(xl_experiment *experiment) {
    xl_trainer *trainer = (xl_trainer *)experiment->trainer;
    trainer->fast_dev_run |= experiment->debug;
    if (!trainer->fast_dev_run)
        return;
    trainer->accelerator = XL_CPU_ACCELERATOR;
    trainer->devices = 1;
    trainer->precision = XL_PRECISION_FP32;
    trainer->timeout = 1e9; // a breakpoint is no hang
    const xl_datamodule *data = experiment->datamodule;
    xl_loader *const loaders[] = {data->train, data->val, data->test};
    for (int i = 0; i < XL_COUNT_OF(loaders); i++)
        if (loaders[i]) {
            loaders[i]->num_workers = 0;
            loaders[i]->pin_memory = false;
        }
}

static xl_status run_first_batch(const xl_session *session, const xl_phase *phase,
                                 json_t *figures) {
    const bool trains = phase == &session->train;
    if (!phase->step || (trains && session->length.steps == 0))
        return XL_OK;
    xl_set_activity("the fast_dev_run", 1);
    xl_ticket *ticket = NULL;
    const xl_report *report = NULL;
    XL_TRY(xl_write_ticket(phase, 0, 1, &ticket));
    XL_TRY(trains ? xl_launch_update(session->updater, session->schedule, 0)
                  : xl_launch_step(phase->step));
    XL_TRY(xl_collect_step(phase->step, &report));
    if (trains && report->non_finite)
        return xl_world_fail_together(xl_fail(
            XL_FAILED, "the first batch's loss or its gradient is not finite: check the inputs"));
    xl_metric_window window = xl_open_window(session->arena, phase);
    xl_add_to_window(&window, 0, report);
    xl_close_window(&window, figures);
    return XL_OK;
}

xl_status xl_dev_run(const xl_experiment *experiment, xl_device *device) {
    xl_session *session = XL_NEW(device->arena, xl_session);
    json_t *figures = xl_own_json(device->arena, json_object());
    xl_rank_info first = {.threads = device->settings.threads};
    snprintf(first.device, sizeof first.device, "%s", device->name);
    XL_TRY(xl_share_scans(device->arena, &experiment->datamodule->object));
    XL_TRY(xl_world_agree(xl_compile_session(experiment, device, session)));
    XL_TRY(xl_world_agree(xl_compile_test(session)));
    XL_TRY(xl_load_session(session));
    xl_log_summary(session, &first, "no folder");
    const xl_phase *const phases[] = {&session->train, &session->val, &session->test};
    for (int i = 0; i < XL_COUNT_OF(phases); i++)
        XL_TRY(run_first_batch(session, phases[i], figures));
    xl_log_results(session, figures);
    xl_log("Finished a fast_dev_run: one batch of each phase, and nothing saved");
    return XL_OK;
}
