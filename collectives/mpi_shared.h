// What this folder's MPI files share.
#pragma once

#include <mpi.h>

#include "core/activity.h"

xl_status xl_mpi_status(int code, const char *call);
#define XL_MPI(call) XL_TRY(xl_mpi_status(call, #call))
// For a call that blocks until other ranks make it too.
#define XL_MPI_WAIT(call) XL_TRY_SPENDING(XL_WAITING, xl_mpi_status(call, #call))

// The ranks that train together: the whole job, or one group of a sweep. Use it, not
// MPI_COMM_WORLD.
MPI_Comm xl_world_communicator(void);
// Collective over `ranks`, which become the world.
xl_status xl_world_use(MPI_Comm ranks);
// For a job that goes on after a failure that its ranks had together.
void xl_world_forget_failure(void);
// The ranks that share this host's memory.
MPI_Comm xl_host_communicator(void);
// Collective over `ranks`. A barrier that leaves the core free.
xl_status xl_sleep_until_all_come(MPI_Comm ranks);
