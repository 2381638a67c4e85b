// Splits the job into groups of consecutive ranks, each of which is a world to itself for a time.
#pragma once

#include "core/arena.h"

// Collective. `ranks` divides the job's size. The world is this rank's group until it is left.
xl_status xl_enter_group(int ranks);
// Collective over the job. Sleeps until every group has come, however long that takes, and then
// agrees on `status`. A failure that the group did not have together is returned at once.
xl_status xl_leave_group(xl_status status);
// Lets the ranks go on after a failure that they had together.
void xl_recover_group(void);

// Collective. Gives every rank the bitwise or of all ranks' bytes.
xl_status xl_world_combine(void *bytes, size_t size);
