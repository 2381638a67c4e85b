// A graph compiled into one step: gathering the batch, the passes, the sums over ranks, the update.
#pragma once

#include "worker/graph/lowering.h"

typedef struct {
    int passes;       // on each rank
    int64_t capacity; // rows of one pass
} xl_step_shape;

typedef struct {
    xl_device *device;
    xl_step_shape shape;
    xl_program program;
    xl_lowering lowering;
    xl_buffer *ticket, *ticket_ring, *report_ring;
    xl_executable *executable;
    int64_t launched, collected;
} xl_step;

// Fuses, differentiates and lowers. The variables must be laid out. A training step's update is
// emitted afterwards, through the step's `lowering`.
xl_step *xl_compile_step(xl_graph *graph, xl_step_shape shape, xl_device *device);
// An empty list of calls to launch between the launches of `main`, whose ticket they see. It has no
// scratch buffers, collectives or report.
xl_step *xl_new_side_step(const xl_step *main, const char *scope);
xl_status xl_launch_side_step(xl_step *step);
// Comes after the last call is emitted, and before the heap is allocated.
void xl_plan_step(xl_step *step);
// Comes after the heap is allocated.
xl_status xl_link_step(xl_step *step);
// Collective.
xl_status xl_capture_step(xl_step *step);

// A full step must be collected before the next ticket is written.
bool xl_step_is_full(const xl_step *step);
xl_ticket *xl_next_ticket(const xl_step *step);
int64_t *xl_ticket_samples(const xl_step *step, xl_ticket *ticket);
// Collective.
xl_status xl_launch_step(xl_step *step);
// Waits for the oldest launch that has not been collected. The report is valid until the next
// launch.
xl_status xl_collect_step(xl_step *step, const xl_report **report);

// Waits for the latest launch, and leaves its report to be collected.
xl_status xl_await_latest_step(const xl_step *step, xl_report **report);
// Collective. Once that is done, runs it again with the same ticket. The new report replaces its
// own.
xl_status xl_replay_step(xl_step *step);
