// Spreads start-up work on files over the rank's threads.
#pragma once

#include <stdint.h>

#include "worker/data/scratch.h"

typedef xl_status xl_piece_of_work(void *context, int64_t index, xl_scratch_memory *scratch);

// Fails as the piece with the lowest index did, so the error does not depend on timing.
xl_status xl_work_in_parallel(int64_t count, xl_piece_of_work *work, void *context);
