// Chooses the kind of device, starts the workers if nobody has, and opens this rank's device.
#include <fcntl.h>
#include <unistd.h>

#include "collectives/watchdog.h"
#include "collectives/world.h"
#include "launcher/binding.h"
#include "launcher/workers.h"

static xl_status choose_backend(xl_arena *arena, const xl_trainer *trainer,
                                const xl_backend **backend, xl_gpus *gpus) {
    *backend = NULL;
    if (trainer->accelerator != XL_CPU_ACCELERATOR)
        XL_TRY(xl_load_cuda(arena, backend, gpus));
    if (!*backend && trainer->accelerator == XL_CUDA_ACCELERATOR)
        return xl_fail_option(trainer, "accelerator", "is cuda, but %s: set it to auto or cpu",
                              xl_error_message());
    if (!*backend)
        *backend = &xl_cpu_backend;
    return XL_OK;
}

static xl_status check_same_backend(xl_arena *arena, const xl_trainer *trainer,
                                    const xl_backend *backend) {
    struct {
        char backend[16], host[256];
    } mine = {0}, *all = NULL;
    snprintf(mine.backend, sizeof mine.backend, "%s", backend->name);
    snprintf(mine.host, sizeof mine.host, "%s", xl_world()->host);
    XL_TRY(xl_world_gather(arena, &mine, sizeof mine, (void **)&all));
    for (int rank = 1; rank < xl_world()->size; rank++)
        if (strcmp(all[rank].backend, all[0].backend) != 0)
            return xl_world_fail_together(xl_fail_option(
                trainer, "accelerator",
                "rank 0 on %s would use %s, but rank %d on %s %s: give every rank a GPU, or set it "
                "to cpu",
                all[0].host, all[0].backend, rank, all[rank].host, all[rank].backend));
    return XL_OK;
}

static void close_results(void *results) {
    fclose(results);
}

// Whatever the log, a library or a plugin prints then goes to standard error.
static xl_status set_results_apart(xl_arena *arena, FILE **results) {
    fflush(stdout);
    *results = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    if (*results)
        xl_arena_defer(arena, close_results, *results);
    if (!*results || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return xl_fail_errno(XL_FAILED, "cannot write to standard output");
    return XL_OK;
}

xl_status xl_open_device(const xl_invocation *invocation, const xl_trainer *trainer,
                         bool uses_all_ranks, FILE **results, xl_device **device) {
    xl_arena *arena = invocation->arena;
    const xl_backend *backend = NULL;
    xl_gpus gpus = {0};
    const bool launched = xl_started_by_launcher();
    if (uses_all_ranks && launched)
        XL_TRY(xl_start_watchdog(arena, trainer->timeout));
    XL_TRY(xl_world_agree(choose_backend(arena, trainer, &backend, &gpus)));
    XL_TRY(check_same_backend(arena, trainer, backend));
    const int64_t workers = trainer->devices == XL_UNSET ? gpus.count : trainer->devices;
    if (uses_all_ranks && !launched) // a process that only waits for workers needs no watchdog
        XL_TRY(workers > 1 ? xl_start_workers(invocation, workers, !results)
                           : xl_start_watchdog(arena, trainer->timeout));
    if (results)
        XL_TRY(xl_world_agree(set_results_apart(arena, results)));

    xl_device_settings settings = xl_settings_of_trainer(trainer);
    XL_TRY(xl_bind_rank(arena, &gpus, &settings));
    return xl_world_agree(backend->open(arena, &settings, device));
}

xl_status xl_reopen_device(xl_arena *arena, const xl_trainer *trainer, const xl_device *placed,
                           xl_device **device) {
    xl_device_settings settings = xl_settings_of_trainer(trainer);
    settings.gpu = placed->settings.gpu;
    settings.threads = placed->settings.threads;
    settings.sharers = placed->settings.sharers;
    return xl_world_agree(placed->backend->open(arena, &settings, device));
}
