// Saves and restores all that a run needs to continue. Both calls are collective.
#pragma once

#include "worker/checkpoint/format.h"
#include "worker/task/run.h"

const char *xl_checkpoint_shelf(const xl_run_folder *folder);
// Comes with no step in flight. Fails if the ranks' weights differ. With `awaited`, the file is
// safe on return; otherwise a failure to write it is the next save's.
xl_status xl_save_checkpoint(xl_run *run, bool awaited);
// Only rank 0's `checkpoint` counts. Without a path there, the run stays at step 0.
xl_status xl_restore_checkpoint(xl_run *run, const xl_checkpoint *checkpoint);
// The seconds that the next awaited save may take.
double xl_expected_save_seconds(const xl_run *run);
