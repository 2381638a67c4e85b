// Decides which GPU and which cores each rank of one host gets. Touches nothing, so it works on any
// hwloc topology.
#pragma once

#include <hwloc.h>

#include "worker/device/backend.h"

typedef struct {
    hwloc_const_cpuset_t allowed;
    const xl_gpus *gpus;                        // that this rank sees; none for a CPU run
    hwloc_const_cpuset_t near_gpu[XL_MAX_GPUS]; // the processors beside each
} xl_rank_view;

typedef struct {
    int gpu;     // among those that the rank sees; -1 for none
    int sharers; // ranks on that GPU, or on the host if it has none
    hwloc_cpuset_t cpus;
    int threads; // one for each core that is the rank's alone, and at least one
} xl_placement;

// `placements` gets one entry for each of `views`. The arena owns the sets.
xl_status xl_place_ranks(xl_arena *arena, hwloc_topology_t topology, const xl_rank_view *views,
                         int ranks, bool share_gpu, xl_placement *placements);

hwloc_bitmap_t xl_new_bitmap(xl_arena *arena);
