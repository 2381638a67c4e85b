// One pass over a phase's data, without training.
#pragma once

#include "worker/task/run.h"

// Writes the batch into the step's next ticket. A loader may read ahead to just before `end`.
xl_status xl_write_ticket(const xl_phase *phase, int64_t batch, int64_t end, xl_ticket **ticket);
// Whether a report must be collected: to leave room for a launch or, with `all`, nothing in flight.
bool xl_must_collect(const xl_step *step, bool all);

// Collective. Adds the phase's metrics to `figures`, alike on every rank. `run` may be NULL;
// otherwise a request to stop it ends the pass early, and leaves `figures` empty.
xl_status xl_run_evaluation(const xl_phase *phase, xl_run *run, json_t *figures);
