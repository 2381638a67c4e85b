// Brings a compiled session to the point where its run takes the next step.
#pragma once

#include "worker/checkpoint/format.h"
#include "worker/task/run.h"

// Collective. Claims the run's folder, loads the session, and restores the newest checkpoint or
// else `source`. If an earlier launch has finished the run, it only sets `finished`.
xl_status xl_start_run(xl_run *run, json_t *identity, const xl_checkpoint *source, bool *finished);
