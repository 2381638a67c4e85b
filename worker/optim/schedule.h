// A scheduler at work: what each parameter group's update uses at each step.
//
// The values follow from the config, the step, and the steps at which a plateau was reached. Only
// those are saved: a resume works the rest out again, so a branch may change any setting.
#pragma once

#include "worker/checkpoint/host_state.h"
#include "worker/graph/graph.h"
#include "worker/optim/scheduler.h"

typedef struct {
    double rate;
    double momentum; // or the first beta; NaN for an optimizer that has neither
} xl_setting;

typedef struct {
    xl_setting *items;
    int count;
    bool first_is_empty; // the listed groups take every parameter
} xl_settings;

typedef struct xl_schedule xl_schedule;

// `scheduler` may be NULL. `groups` has each group's configured values.
xl_status xl_open_schedule(xl_arena *arena, const xl_scheduler *scheduler, xl_run_length length,
                           xl_settings groups, xl_host_states *states, xl_schedule **schedule);
// Comes next. `val` is the validation graph, or NULL, and runs every `period` steps.
xl_status xl_schedule_watch(xl_schedule *self, const xl_graph *val, int64_t period);
// For the update after `step` earlier ones. Steps never go back, and start where the run resumes.
xl_setting xl_schedule_at(xl_schedule *self, int group, int64_t step);
// Every rank passes the same validation metrics after `step` updates, with none in flight.
void xl_schedule_validated(xl_schedule *self, int64_t step, const json_t *row);
// Whether the rates depend on when validation runs.
bool xl_schedule_watches_validation(const xl_schedule *self);
// Whether any rate of the first `steps` depends on the run's length.
bool xl_schedule_follows_length(const xl_schedule *self, int64_t steps);
