// An optimizer at work: its calls in the training step, and their values at each launch.
#pragma once

#include "worker/graph/step.h"
#include "worker/optim/optimizer.h"
#include "worker/optim/schedule.h"

typedef struct xl_updater xl_updater;

// A range of the flat parameters, in floats.
typedef struct {
    int64_t begin, end;
} xl_update_share;

// Sorts the parameters into groups. Comes after the variables are laid out, and before the graph is
// compiled. `scheduler` may be NULL.
xl_status xl_plan_updater(const xl_optimizer *optimizer, const xl_scheduler *scheduler,
                          xl_graph *graph, xl_updater **updater);
// The place nearest to `offset` at which one rank's share may end and the next begin: between
// blocks, and not within a tensor that is updated as a whole. Not for XL_WHOLE_MODEL.
int64_t xl_nearest_cut(const xl_updater *self, int64_t offset);
// Declares the optimizer's state and emits its calls into a step that is compiled but not planned.
// With a `share`, this rank updates only that range, and holds only its state.
void xl_open_updater(xl_updater *self, xl_step *step, const xl_update_share *share,
                     xl_host_states *states);

// Each parameter group's configured values.
xl_settings xl_updater_groups(const xl_updater *self);
// Logs what each group took, if there are several.
void xl_log_groups(const xl_updater *self);
// Collective. Completes the next ticket, whose batch is written, and launches the update after
// `step` earlier ones. That leaves exactly one more report to collect. `schedule` may be NULL.
xl_status xl_launch_update(xl_updater *self, xl_schedule *schedule, int64_t step);
// Adds `train/lr`, and `train/lr/GROUP` for further groups, of the step that was just collected.
void xl_add_rates(const xl_updater *self, int64_t step, json_t *row);
// Has that add these too, for the optimizers that have them.
void xl_log_with_rates(xl_updater *self, bool momentum, bool weight_decay);

// What an optimizer of XL_WHOLE_MODEL does in the updater's stead.
typedef struct xl_driver {
    // Returns the first argument of `launch`.
    void *(*open)(const xl_optimizer *optimizer, xl_step *step, xl_host_states *states);
    xl_status (*launch)(void *self, double rate);
} xl_driver;
