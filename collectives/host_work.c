// Widens one rank's binding to that of its host's ranks together, and narrows it again.
#include "collectives/host_work.h"

#include <math.h>
#include <omp.h>
#include <sched.h>

#include "collectives/mpi_shared.h"
#include "collectives/world.h"
#include "core/log.h"
#include "core/quota.h"

typedef struct {
    cpu_set_t processors;
    int threads;
} share;

// OpenMP keeps its threads between regions, and each has a binding of its own.
static void move_threads(const share *to, int threads) {
#pragma omp parallel num_threads(threads)
    sched_setaffinity(0, sizeof to->processors, &to->processors);
    omp_set_num_threads(to->threads);
}

static xl_status work_on_all(const share *own, const share *all, xl_host_work *work,
                             void *context) {
    share host = {0};
    for (int rank = 0; rank < xl_world()->local_size; rank++) {
        CPU_OR(&host.processors, &host.processors, &all[rank].processors);
        host.threads += all[rank].threads;
    }
    // A cgroup may grant only some of them.
    if (sched_setaffinity(0, sizeof host.processors, &host.processors) != 0 ||
        sched_getaffinity(0, sizeof host.processors, &host.processors) != 0)
        return work(context);
    const double usable = fmin(CPU_COUNT(&host.processors), xl_processor_quota());
    host.threads = (int)fmax(own->threads, fmin(host.threads, usable));
    xl_debug("Reading for this host with %d threads", host.threads);
    move_threads(&host, host.threads);
    const xl_status status = work(context);
    move_threads(own, host.threads);
    omp_pause_resource_all(omp_pause_soft); // or the spare threads may go on spinning
    return status;
}

xl_status xl_work_for_host(xl_arena *arena, xl_host_work *work, void *context) {
    if (xl_world()->local_size == 1)
        return xl_world_agree(work ? work(context) : XL_OK);
    share own = {.threads = omp_get_max_threads()};
    // With OMP_PROC_BIND or OMP_PLACES, the user has taken charge of where threads run.
    const bool may_move = omp_get_proc_bind() == omp_proc_bind_false &&
                          sched_getaffinity(0, sizeof own.processors, &own.processors) == 0;
    void *all = NULL;
    XL_TRY(xl_host_gather(arena, &own, sizeof own, &all));
    xl_status status = XL_OK;
    if (work)
        status = may_move ? work_on_all(&own, all, work, context) : work(context);
    XL_TRY(xl_sleep_until_all_come(xl_host_communicator()));
    return xl_world_agree(status);
}
