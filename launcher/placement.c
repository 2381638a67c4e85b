// Ranks take GPUs beside their processors, then ranks with the same processors split the cores.
#include "launcher/placement.h"

static void free_bitmap(void *bitmap) {
    hwloc_bitmap_free(bitmap);
}

hwloc_bitmap_t xl_new_bitmap(xl_arena *arena) {
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    xl_arena_defer(arena, free_bitmap, bitmap);
    return bitmap;
}

typedef struct {
    const xl_rank_view *views;
    xl_placement *placements;
    int ranks;
} host;

// Device numbers differ between processes, so GPUs are compared by UUID.
static int users_of(const host *self, const xl_gpu *gpu) {
    int users = 0;
    for (int rank = 0; rank < self->ranks; rank++) {
        const int taken = self->placements[rank].gpu;
        users += taken >= 0 && memcmp(self->views[rank].gpus->items[taken].uuid, gpu->uuid,
                                      sizeof gpu->uuid) == 0;
    }
    return users;
}

// Gives each rank that has no GPU the first one with `users` users.
static void hand_out(const host *self, int users, int most_visible, bool near_only) {
    for (int rank = 0; rank < self->ranks; rank++) {
        const xl_rank_view *view = &self->views[rank];
        for (int gpu = 0; gpu < view->gpus->count && view->gpus->count <= most_visible; gpu++)
            if (self->placements[rank].gpu < 0 &&
                users_of(self, &view->gpus->items[gpu]) == users &&
                (!near_only || hwloc_bitmap_intersects(view->allowed, view->near_gpu[gpu])))
                self->placements[rank].gpu = gpu;
    }
}

static xl_status assign_gpus(const host *self, bool share_gpu) {
    for (int users = 0; users < (share_gpu ? self->ranks : 1); users++) {
        hand_out(self, users, 1, false); // those with no choice go first
        hand_out(self, users, XL_MAX_GPUS, true);
        hand_out(self, users, XL_MAX_GPUS, false);
    }
    int placed = 0;
    for (int rank = 0; rank < self->ranks; rank++)
        placed += self->placements[rank].gpu >= 0;
    if (placed < self->ranks && self->views[0].gpus->count > 0)
        return xl_fail(XL_BAD_INPUT,
                       "%d ranks on one host have only %d GPU%s between them: start fewer ranks on "
                       "each host, or set trainer.share_gpu=true to rehearse, or "
                       "trainer.accelerator=cpu",
                       self->ranks, placed, placed == 1 ? "" : "s");
    return XL_OK;
}

// The part of `pool` that one of `parts` ranks gets: whole cores, or all of it if they are too few.
static void split_cores(hwloc_topology_t topology, hwloc_const_cpuset_t pool, int part, int parts,
                        xl_placement *placement) {
    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    int cores = 0;
    hwloc_obj_t core = NULL;
    while ((core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, pool, depth, core)))
        cores++;
    placement->threads = (int)xl_max(cores / parts, 1);
    if (cores < parts) {
        hwloc_bitmap_copy(placement->cpus, pool);
        return;
    }
    for (int index = 0; index < xl_share_begin(cores, part + 1, parts); index++) {
        core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, pool, depth, core);
        if (index >= xl_share_begin(cores, part, parts))
            hwloc_bitmap_or(placement->cpus, placement->cpus, core->cpuset);
    }
    hwloc_bitmap_and(placement->cpus, placement->cpus, pool);
}

xl_status xl_place_ranks(xl_arena *arena, hwloc_topology_t topology, const xl_rank_view *views,
                         int ranks, bool share_gpu, xl_placement *placements) {
    const host self = {views, placements, ranks};
    for (int rank = 0; rank < ranks; rank++)
        placements[rank] =
            (xl_placement){.gpu = -1, .sharers = ranks, .cpus = xl_new_bitmap(arena)};
    XL_TRY(assign_gpus(&self, share_gpu));

    hwloc_bitmap_t *pools = XL_NEW_ARRAY(arena, hwloc_bitmap_t, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        const xl_rank_view *view = &views[rank];
        const int gpu = placements[rank].gpu;
        pools[rank] = xl_new_bitmap(arena);
        hwloc_bitmap_copy(pools[rank], view->allowed);
        if (gpu < 0)
            continue;
        placements[rank].sharers = users_of(&self, &view->gpus->items[gpu]);
        if (hwloc_bitmap_intersects(view->allowed, view->near_gpu[gpu]))
            hwloc_bitmap_and(pools[rank], view->allowed, view->near_gpu[gpu]);
    }
    for (int rank = 0; rank < ranks; rank++) {
        int part = 0;
        int parts = 1;
        for (int other = 0; other < ranks; other++) {
            const bool same = hwloc_bitmap_isequal(pools[rank], pools[other]);
            part += same && other < rank;
            parts += same && other != rank;
        }
        split_cores(topology, pools[rank], part, parts, &placements[rank]);
    }
    return XL_OK;
}
