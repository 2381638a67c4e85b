// `trainer.shard_optimizer`: each rank updates one share of the parameters, and holds only its
// state.
#pragma once

#include "worker/optim/updater.h"

// Refuses an optimizer whose state cannot be split, as a fault of the trainer's option.
xl_status xl_check_shards(const xl_optimizer *optimizer, const void *trainer);
// As xl_open_updater. Calls that are emitted afterwards see every rank's new weights.
void xl_open_sharded_updater(xl_updater *updater, xl_step *step, xl_host_states *states);
