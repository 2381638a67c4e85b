// Gives each launch of the training step its optimizer's scalars.
#include "worker/optim/updater.h"

struct xl_updater {
    const xl_optimizer *optimizer;
    xl_step *step;
    xl_settings groups;
    double *rates; // of the steps in flight
};

xl_status xl_open_updater(const xl_optimizer *optimizer, xl_step *step, xl_host_states *states,
                          xl_updater **updater) {
    xl_arena *arena = step->device->arena;
    xl_updater *self = XL_NEW(arena, xl_updater);
    *self =
        (xl_updater){optimizer, step,
                     .rates = XL_NEW_ARRAY(arena, double, step->device->backend->steps_in_flight)};
    XL_PUSH(arena, self->groups, {optimizer->lr, NAN});
    xl_emit_update(optimizer, &step->lowering);
    *updater = self;
    return XL_OK;
}

xl_settings xl_updater_groups(const xl_updater *self) {
    return self->groups;
}

static double *rate_of(const xl_updater *self, int64_t step) {
    return &self->rates[step % self->step->device->backend->steps_in_flight];
}

xl_status xl_launch_update(xl_updater *self, xl_schedule *schedule, int64_t step) {
    *rate_of(self, step) = xl_schedule_at(schedule, 0, step).rate;
    xl_write_optimizer_scalars(self->optimizer, *rate_of(self, step), step,
                               xl_next_ticket(self->step));
    return xl_launch_step(self->step);
}

void xl_add_rates(const xl_updater *self, int64_t step, json_t *row) {
    json_object_set_new(row, "train/lr", json_real(*rate_of(self, step)));
}
