// What follows a run's last step and validation.
#pragma once

#include "worker/task/run.h"

// Collective. Writes the weights, scores the test split and marks the run as finished.
xl_status xl_finish_run(xl_run *run);
// For a file of the model as it stands. It has no path yet, and its metadata may be added to.
xl_save xl_model_save(const xl_run *run);
// Rank 0. Writes the model as it stands into the run's folder, and waits for that.
xl_status xl_write_model(xl_run *run, const char *name);
