// Swaps the world's communicator for a part of it, and back.
#include "collectives/groups.h"

#include "collectives/mpi_shared.h"
#include "collectives/world.h"

static MPI_Comm group = MPI_COMM_NULL;

xl_status xl_enter_group(int ranks) {
    const xl_world_info *world = xl_world();
    if (ranks == world->size)
        return XL_OK;
    XL_MPI_WAIT(MPI_Comm_split(MPI_COMM_WORLD, world->rank / ranks, world->rank, &group));
    return xl_world_use(group);
}

xl_status xl_leave_group(xl_status status) {
    if (group == MPI_COMM_NULL || (status != XL_OK && !xl_world_failed_together()))
        return status;
    xl_set_activity("the wait for other trials", XL_NO_STEP);
    XL_TRY(xl_sleep_until_all_come(MPI_COMM_WORLD));
    XL_TRY(xl_world_use(MPI_COMM_WORLD));
    XL_MPI(MPI_Comm_free(&group));
    return xl_world_agree(status);
}

void xl_recover_group(void) {
    xl_world_forget_failure();
}

xl_status xl_world_combine(void *bytes, size_t size) {
    if (xl_world()->size > 1)
        XL_MPI_WAIT(MPI_Allreduce(MPI_IN_PLACE, bytes, (int)size, MPI_BYTE, MPI_BOR,
                                  xl_world_communicator()));
    return XL_OK;
}
