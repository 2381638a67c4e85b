// The fit loop.
#pragma once

#include "worker/task/run.h"

// Declares the loop's own state for checkpoints.
void xl_keep_loop_state(xl_run *run);
// Collective. Trains to the limit, the pause or an early end, and saves and validates there. Gives
// XL_STOPPED, with a checkpoint, if a rank asks for that first.
xl_status xl_fit(xl_run *run);
// Whether xl_fit came to the run's end, and not to a pause.
bool xl_run_is_complete(const xl_run *run);
// Collective. Saves what is not yet saved, and gives XL_STOPPED with the reason.
xl_status xl_stop_run(xl_run *run);
