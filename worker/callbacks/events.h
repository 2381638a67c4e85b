// Tells a run's callbacks what happens, in the order of the config.
#pragma once

#include "worker/task/run.h"

// Also declares their state for checkpoints.
xl_status xl_attach_callbacks(xl_session *session);
bool xl_callbacks_watch_epochs(const xl_session *session);
// Whether the steps at which the run validates can change its result.
bool xl_callbacks_follow_validation(const xl_session *session);

xl_status xl_announce_launch(xl_run *run);
xl_status xl_announce_batch(xl_run *run, int64_t step);
xl_status xl_announce_row(xl_run *run, int64_t step, json_t *row);

// The rest are collective, and come with no step in flight.
xl_status xl_announce_start(xl_run *run);
xl_status xl_announce_epoch(xl_run *run);
xl_status xl_announce_validation(xl_run *run, json_t *figures);
xl_status xl_announce_checkpoint(xl_run *run);
xl_status xl_announce_end(xl_run *run);
// Puts averaged weights, if there are any, in the model's place. A second call undoes it.
xl_status xl_swap_evaluated_weights(xl_run *run);
