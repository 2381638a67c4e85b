// The ranks of this job, and the host-side collectives of set-up and shutdown.
//
// A process that no MPI launcher started is a world of one and never initialises MPI. Calls marked
// collective must be made by every rank, in the same order.
#pragma once

#include "core/files.h"

typedef struct {
    int rank, size;
    int local_rank, local_size; // on this host
    char host[256];
} xl_world_info;

const xl_world_info *xl_world(void);
bool xl_started_by_launcher(void);
const char *xl_mpi_version(xl_arena *arena);

xl_status xl_world_start(void);
// Collective.
void xl_world_stop(void);

// Has rank 0 act as the first of `size` ranks that all do as it does, so that the collectives below
// reach no other process. 0 ends that.
void xl_world_rehearse(int size);

// Collective. If any rank failed, every rank gets the status and message of the first that did.
xl_status xl_world_agree(xl_status status);
// Declares that every rank is failing in the same way at the same point.
xl_status xl_world_fail_together(xl_status status);
// Whether the current failure went through one of those two, so that shutdown cannot hang.
bool xl_world_failed_together(void);

// Collective. Replaces `message` with rank 0's, and puts a NUL after it.
xl_status xl_world_broadcast(xl_arena *arena, xl_bytes *message);
xl_status xl_world_broadcast_text(xl_arena *arena, const char **text);
// Collective. Every rank's `bytes` in rank order: of the job, or of this host.
xl_status xl_world_gather(xl_arena *arena, const void *mine, size_t bytes, void **all);
xl_status xl_host_gather(xl_arena *arena, const void *mine, size_t bytes, void **all);
