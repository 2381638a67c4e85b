// An optimizer at work: its calls in the training step, and their values at each launch.
#pragma once

#include "worker/graph/step.h"
#include "worker/optim/optimizer.h"
#include "worker/optim/schedule.h"

typedef struct xl_updater xl_updater;

// Declares the optimizer's state and emits its calls into a step that is compiled but not planned.
xl_status xl_open_updater(const xl_optimizer *optimizer, xl_step *step, xl_host_states *states,
                          xl_updater **updater);
// Each parameter group's configured values.
xl_settings xl_updater_groups(const xl_updater *self);
// Collective. Completes the next ticket, whose batch is written, and launches the update after
// `step` earlier ones. That leaves exactly one more report to collect.
xl_status xl_launch_update(xl_updater *self, xl_schedule *schedule, int64_t step);
// Adds `train/lr`, and `train/lr/GROUP` for further groups, of the step that was just collected.
void xl_add_rates(const xl_updater *self, int64_t step, json_t *row);
