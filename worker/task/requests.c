// Signals count on every rank. Whatever is timed goes by rank 0's clock.
#include "worker/task/requests.h"

#include "collectives/world.h"
#include "core/clock.h"
#include "worker/checkpoint/checkpoint.h"
#include "worker/task/job_end.h"
#include "worker/task/signals.h"

xl_requests xl_open_requests(void) {
    xl_catch_interrupt();
    if (xl_world()->rank == 0)
        xl_look_up_job_end();
    return (xl_requests){.last_save = xl_seconds(), .last_ticket = xl_seconds()};
}

// The limit that leaves just enough time to finish the steps in flight and to save; else NULL.
static const char *nearing_limit(const xl_run *run, double now) {
    const double max_time = run->session->experiment->trainer->max_time;
    const double job_end = xl_job_end();
    // A launch that stopped before it had taken a step would be requeued for ever.
    if ((isnan(max_time) && isinf(job_end)) || run->step == run->first_step)
        return NULL;
    const int steps = run->session->device->backend->steps_in_flight + 1;
    const double needed = steps * run->requests.longest_gap + xl_expected_save_seconds(run);
    if (now + needed >= run->started + max_time)
        return "trainer.max_time is reached";
    // Slurm kills, so this leaves room for a slow disk, for shutting down and for requeueing.
    const double reserve = fmin(60, fmax(4, (job_end - run->started) / 20));
    return now + 2 * needed + reserve >= job_end ? "the Slurm job's end is near" : NULL;
}

void xl_write_requests(xl_run *run, xl_ticket *ticket) {
    xl_requests *self = &run->requests;
    bool save = xl_take_save_signal();
    if (!self->stop_reason && xl_stop_signal())
        self->stop_reason = xl_format(run->session->arena, "got %s", xl_stop_signal());
    if (xl_world()->rank == 0) {
        const double now = xl_seconds();
        self->longest_gap = fmax(self->longest_gap, now - self->last_ticket);
        self->last_ticket = now;
        if (!self->stop_reason)
            self->stop_reason = nearing_limit(run, now);
        // The next save is where a failed one is reported.
        save |=
            xl_saver_has_failed(run->saver) ||
            now - self->last_save >= run->session->experiment->trainer->checkpoint_every_n_seconds;
    }
    ticket->requests[XL_REQUEST_SAVE] = save;
    ticket->requests[XL_REQUEST_STOP] = self->stop_reason ? 1.0F : 0.0F;
}

void xl_read_requests(xl_requests *self, const xl_graph *graph, const xl_report *report) {
    for (int request = 0; request < XL_REQUESTS; request++)
        self->agreed[request] |= report->sums[graph->metric_sums + request] != 0;
}

void xl_note_save(xl_requests *self) {
    self->agreed[XL_REQUEST_SAVE] = false;
    self->last_save = self->last_ticket = xl_seconds();
}
