// MPI counts in ints, so large tensors travel in parts or in words.
#include "collectives/bulk.h"

#include "collectives/mpi_shared.h"
#include "collectives/world.h"
#include "core/activity.h"
#include "core/numbers.h"

xl_status xl_broadcast_bytes(void *data, size_t bytes) {
    enum { PART_BYTES = 64 << 20 };
    for (size_t done = 0; done < bytes && xl_world()->size > 1; done += PART_BYTES) {
        const int count = (int)xl_min(PART_BYTES, (int64_t)(bytes - done));
        XL_MPI_WAIT(MPI_Bcast((char *)data + done, count, MPI_BYTE, 0, xl_world_communicator()));
        xl_note_progress();
    }
    return XL_OK;
}

xl_status xl_collect_pieces(xl_arena *arena, const void *piece, size_t bytes, void *whole) {
    const xl_world_info *world = xl_world();
    if (world->size == 1)
        return XL_OK;
    const int words = (int)(bytes / sizeof(int32_t));
    const int listed = world->rank == 0 ? world->size : 1;
    int *counts = XL_NEW_ARRAY(arena, int, listed);
    int *offsets = XL_NEW_ARRAY(arena, int, listed);
    XL_MPI_WAIT(MPI_Gather(&words, 1, MPI_INT, counts, 1, MPI_INT, 0, xl_world_communicator()));
    for (int rank = 1; rank < listed; rank++)
        offsets[rank] = offsets[rank - 1] + counts[rank - 1];
    XL_MPI_WAIT(MPI_Gatherv(world->rank == 0 ? MPI_IN_PLACE : piece, words, MPI_INT32_T, whole,
                            counts, offsets, MPI_INT32_T, 0, xl_world_communicator()));
    return XL_OK;
}
