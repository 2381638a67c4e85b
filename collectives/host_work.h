// Start-up work that one rank does for others, on the cores of all the ranks of its host.
#pragma once

#include "core/arena.h"

typedef xl_status xl_host_work(void *context);

// Collective, and agrees on the result. `work` is NULL on all ranks of a host but at most one,
// whose OpenMP regions get the threads and processors of them all while the others sleep.
xl_status xl_work_for_host(xl_arena *arena, xl_host_work *work, void *context);
