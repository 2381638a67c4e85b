// Applies a scheduler to every parameter group.
#include "worker/optim/schedule.h"

struct xl_schedule {
    const xl_scheduler *scheduler;
    xl_run_length length;
    xl_settings groups;
};

xl_status xl_open_schedule(xl_arena *arena, const xl_scheduler *scheduler, xl_run_length length,
                           xl_settings groups, xl_host_states *states, xl_schedule **schedule) {
    *schedule = xl_duplicate(arena, &(xl_schedule){scheduler, length, groups}, sizeof **schedule);
    return XL_OK;
}

xl_setting xl_schedule_at(xl_schedule *self, int group, int64_t step) {
    xl_setting setting = self->groups.items[group];
    setting.rate = xl_learning_rate(self->scheduler, setting.rate, step, self->length);
    return setting;
}

void xl_schedule_validated(xl_schedule *self, const json_t *row) {
}

bool xl_schedule_follows_length(const xl_schedule *self) {
    return self->scheduler != NULL;
}
