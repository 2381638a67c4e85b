// What this folder's MPI files share.
#pragma once

#include <mpi.h>

#include "core/status.h"

xl_status xl_mpi_status(int code, const char *call);
#define XL_MPI(call) XL_TRY(xl_mpi_status(call, #call))

// The ranks that share this host's memory.
MPI_Comm xl_host_communicator(void);
