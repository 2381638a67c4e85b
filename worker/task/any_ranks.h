// The settings and the gradients that `trainer.reproducible: any_ranks` refuses.
#pragma once

#include "worker/task/experiment.h"

// `graph` is the one built on that loader's batches. Passes anything under another setting.
xl_status xl_check_any_ranks(const xl_trainer *trainer, const xl_loader *loader,
                             const xl_graph *graph);
// The error for a report with a `faulty_variable`. `step` is counted from 1.
xl_status xl_fail_fixed_point(const xl_variables *variables, const xl_report *report, int64_t step);
