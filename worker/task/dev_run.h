// `debug` and `trainer.fast_dev_run`: one batch of each phase, as a debugger likes it.
#pragma once

#include "worker/task/session.h"

// If either is set: one CPU worker in fp32, with no loader threads and no pinned memory.
void xl_settle_dev_run(xl_experiment *experiment);
// Collective. Writes no file, and tells no callback or logger.
xl_status xl_dev_run(const xl_experiment *experiment, xl_device *device);
