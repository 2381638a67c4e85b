// Gathers what the ranks of this host see, places them, and binds this one.
#include "launcher/binding.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "collectives/launch_policy.h"
#include "collectives/world.h"
#include "core/quota.h"
#include "launcher/placement.h"

#include <hwloc/glibc-sched.h>
#include <hwloc/linux.h>

// With OMP_PROC_BIND or OMP_PLACES, the user has taken charge of where threads run.
static bool openmp_binds(void) {
    return omp_get_proc_bind() != omp_proc_bind_false;
}

// Carries the processors that mpirun gave across the restart, in case they prove to be chosen.
static const char launch_cpus[] = "EXPLAUNCH_LAUNCH_CPUS";
enum { MASK_WORDS = sizeof(cpu_set_t) / sizeof(unsigned long) };

static void note_launch_cpus(const cpu_set_t *cpus) {
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    char *text = NULL;
    if (bitmap && hwloc_bitmap_from_ulongs(bitmap, MASK_WORDS, (const unsigned long *)cpus) == 0 &&
        hwloc_bitmap_list_asprintf(&text, bitmap) > 0)
        setenv(launch_cpus, text, 1);
    free(text);
    hwloc_bitmap_free(bitmap);
}

static void recall_chosen_cpus(xl_arena *arena, cpu_set_t *cpus) {
    const char *text = getenv(launch_cpus);
    hwloc_bitmap_t bitmap = xl_new_bitmap(arena);
    if (text && xl_binding_proved_chosen() && hwloc_bitmap_list_sscanf(bitmap, text) == 0)
        hwloc_bitmap_to_ulongs(bitmap, MASK_WORDS, (unsigned long *)cpus);
}

void xl_release_default_binding(char *const *argv) {
    cpu_set_t own;
    cpu_set_t parent;
    if (openmp_binds() || sched_getaffinity(0, sizeof own, &own) != 0 ||
        sched_getaffinity(getppid(), sizeof parent, &parent) != 0 || CPU_EQUAL(&own, &parent) ||
        !xl_binding_may_be_default() || sched_setaffinity(0, sizeof parent, &parent) != 0)
        return;
    note_launch_cpus(&own);
    // OpenMP counted the processors when it was loaded, and makes threads beyond that count sleep
    // between kernels instead of spinning. Starting again has it count anew.
    if (sched_getaffinity(0, sizeof own, &own) == 0 && CPU_EQUAL(&own, &parent)) {
        char *program = realpath("/proc/self/exe", NULL);
        if (program)
            execv(program, argv);
        free(program);
    }
}

typedef struct {
    cpu_set_t allowed;
    xl_gpus gpus;
} rank_report;

static void destroy_topology(void *topology) {
    hwloc_topology_destroy(topology);
}

static xl_status load_topology(xl_arena *arena, hwloc_topology_t *topology) {
    // Only cores and memory are needed. hwloc's plugins would open X displays and GPU runtimes.
    setenv("HWLOC_COMPONENTS", "-gl,-opencl", 0);
    if (hwloc_topology_init(topology) != 0)
        return xl_fail_errno(XL_FAILED, "hwloc cannot start");
    xl_arena_defer(arena, destroy_topology, *topology);
    // Other ranks may be confined to processors that this one may not use.
    hwloc_topology_set_flags(*topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(*topology) != 0)
        return xl_fail_errno(XL_FAILED, "hwloc cannot read this host's topology");
    return XL_OK;
}

static void view_rank(xl_arena *arena, hwloc_topology_t topology, const rank_report *report,
                      xl_rank_view *view) {
    hwloc_bitmap_t allowed = xl_new_bitmap(arena);
    hwloc_cpuset_from_glibc_sched_affinity(topology, allowed, &report->allowed,
                                           sizeof report->allowed);
    view->allowed = allowed;
    view->gpus = &report->gpus;
    for (int gpu = 0; gpu < report->gpus.count; gpu++) {
        hwloc_bitmap_t near = xl_new_bitmap(arena);
        const char *path =
            xl_format(arena, "/sys/bus/pci/devices/%s/local_cpus", report->gpus.items[gpu].bus_id);
        if (hwloc_linux_read_path_as_cpumask(path, near) != 0 || hwloc_bitmap_iszero(near))
            hwloc_bitmap_fill(near);
        view->near_gpu[gpu] = near;
    }
}

// Binding is an optimisation, so a host that refuses it still trains.
static void bind(xl_arena *arena, hwloc_topology_t topology, hwloc_const_cpuset_t cpus) {
    hwloc_set_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS);
    hwloc_bitmap_t nodes = xl_new_bitmap(arena);
    hwloc_membind_policy_t policy = HWLOC_MEMBIND_MIXED;
    hwloc_get_membind(topology, nodes, &policy, HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
    hwloc_cpuset_to_nodeset(topology, cpus, nodes);
    // Without STRICT this is a preference, so a full node spills over. numactl's choice stands.
    if (policy == HWLOC_MEMBIND_FIRSTTOUCH && hwloc_bitmap_weight(nodes) == 1)
        hwloc_set_membind(topology, nodes, HWLOC_MEMBIND_BIND,
                          HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
}

static xl_status place_and_bind(xl_arena *arena, const rank_report *reports,
                                xl_device_settings *settings) {
    const int ranks = xl_world()->local_size;
    hwloc_topology_t topology = NULL;
    XL_TRY(load_topology(arena, &topology));
    xl_rank_view *views = XL_NEW_ARRAY(arena, xl_rank_view, ranks);
    for (int rank = 0; rank < ranks; rank++)
        view_rank(arena, topology, &reports[rank], &views[rank]);
    xl_placement *placements = XL_NEW_ARRAY(arena, xl_placement, ranks);
    XL_TRY(xl_place_ranks(arena, topology, views, ranks, settings->share_gpu, placements));

    const xl_placement *mine = &placements[xl_world()->local_rank];
    settings->gpu = mine->gpu;
    settings->sharers = mine->sharers;
    settings->threads = (int)fmax(1, fmin(mine->threads, xl_processor_quota() / ranks));
    if (getenv("OMP_NUM_THREADS") || openmp_binds())
        settings->threads = omp_get_max_threads();
    omp_set_num_threads(settings->threads);
    if (!openmp_binds())
        bind(arena, topology, mine->cpus);
    return XL_OK;
}

static rank_report report_rank(xl_arena *arena, const xl_gpus *gpus) {
    rank_report mine = {.gpus = *gpus};
    if (sched_getaffinity(0, sizeof mine.allowed, &mine.allowed) != 0)
        memset(&mine.allowed, 0xff, sizeof mine.allowed);
    recall_chosen_cpus(arena, &mine.allowed);
    return mine;
}

xl_status xl_bind_rank(xl_arena *arena, const xl_gpus *gpus, xl_device_settings *settings) {
    const rank_report mine = report_rank(arena, gpus);
    void *reports = NULL;
    XL_TRY(xl_host_gather(arena, &mine, sizeof mine, &reports));
    return xl_world_agree(place_and_bind(arena, reports, settings));
}

xl_status xl_count_cores(xl_arena *arena, int *cores) {
    const rank_report mine = report_rank(arena, &(xl_gpus){0});
    hwloc_topology_t topology = NULL;
    XL_TRY(load_topology(arena, &topology));
    xl_rank_view view = {0};
    view_rank(arena, topology, &mine, &view);
    xl_placement placement;
    XL_TRY(xl_place_ranks(arena, topology, &view, 1, false, &placement));
    *cores = (int)fmax(1, fmin(placement.threads, xl_processor_quota()));
    return XL_OK;
}
