// Estimates a rank's memory and the run's disk space, and compares them with what there is.
#include "worker/check/needs.h"

#include <errno.h>
#include <libgen.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "collectives/world.h"
#include "core/log.h"
#include "core/quota.h"
#include "worker/check/planner.h"
#include "worker/checkpoint/checkpoint.h"
#include "worker/checkpoint/shelf.h"
#include "worker/graph/state.h"
#include "worker/run/run_folder.h"

enum {
    // What oneDNN generates and packs only when a product first runs.
    FIRST_STEP_BYTES = 2 << 20,
    THREAD_BYTES = 2 << 20,
    MPI_BYTES = 14 << 20, // Open MPI 4.1 and the shared window, with two ranks on one host
    // Allowances, not measurements: the context with cuBLAS and cuDNN loaded, and NCCL's buffers.
    GPU_CONTEXT_BYTES = 700 << 20,
    NCCL_BYTES = 500 << 20
};

static double held_state_bytes(const xl_heap *heap) {
    double bytes = 0;
    for (int i = 0; i < heap->state.count; i++)
        bytes += heap->state.items[i]->values ? (double)heap->state.items[i]->values->bytes : 0;
    return bytes;
}

// Those that are stored channels-last are copied into PyTorch's order on their way to a file.
static double reordered_bytes(const xl_variables *variables) {
    double bytes = 0;
    for (int i = 0; i < variables->all.count; i++)
        if (variables->all.items[i]->interleave > 1)
            bytes += (double)variables->all.items[i]->values->bytes;
    for (int i = 0; i < variables->heap->state.count; i++)
        if (variables->heap->state.items[i]->interleave > 1)
            bytes += (double)xl_elements(variables->heap->state.items[i]->shape) * sizeof(float);
    return bytes;
}

static double program_bytes(const xl_device *device) {
    const bool has_peers = xl_world()->size > 1;
    if (!device->backend->shares_host_memory)
        return GPU_CONTEXT_BYTES + (has_peers ? NCCL_BYTES : 0);
    // This process has loaded the same libraries and data, and has made the same plans.
    return xl_resident_memory() + FIRST_STEP_BYTES +
           (double)THREAD_BYTES * device->settings.threads +
           (has_peers && !xl_started_by_launcher() ? MPI_BYTES : 0);
}

static xl_short_text mebibytes(double bytes) {
    return xl_count_text(llround(bytes / (1 << 20)));
}

static void log_share(const char *name, double bytes) {
    xl_log("  %-28s %9s MiB", name, mebibytes(bytes).text);
}

typedef struct {
    double heap, workspace, program, total;
} estimate;

static void log_estimate(const xl_session *session, estimate bytes) {
    const xl_variables *variables = session->variables;
    const bool gpu = !session->device->backend->shares_host_memory;
    const size_t rounded = variables->rounded == variables->values ? 0 : variables->rounded->bytes;
    const double weights = (double)variables->values->bytes + (double)rounded;
    const double state = held_state_bytes(variables->heap);
    const double activations = (double)variables->heap->scratch->bytes;
    xl_log("Memory of each rank on %s: %s MiB", gpu ? "its GPU" : "the CPU",
           mebibytes(bytes.total).text);
    log_share("weights", weights);
    log_share("optimizer and other state", state);
    log_share(gpu ? "gradients, data and buffers" : "gradients and buffers",
              bytes.heap - weights - state - activations);
    log_share("activations", activations);
    log_share("library workspace", bytes.workspace);
    log_share(gpu ? "CUDA context and libraries" : "program and data", bytes.program);
    if (gpu)
        xl_log("The last two are allowances, and have not been measured on a GPU");
    xl_log("Rank 0 takes %s MiB more host memory to save a checkpoint while it trains",
           mebibytes(xl_checkpoint_bytes(variables) + reordered_bytes(variables)).text);
    if (!gpu && session->experiment->trainer->accelerator == XL_ANY_ACCELERATOR)
        xl_log("This host has no GPU. To plan for one, add trainer.accelerator=cuda");
}

xl_status xl_check_memory_needs(const xl_session *session, bool memory_given) {
    xl_device *device = session->device;
    const xl_heap *heap = session->variables->heap;
    estimate bytes = {xl_heap_bytes(heap, device->backend)};
    double available = 0;
    XL_TRY(device->backend->available_memory(device, &available));
    available /= device->settings.sharers;
    if (!device->backend->shares_host_memory || bytes.heap <= available)
        XL_TRY(xl_plan_workspace(session, &bytes.workspace));
    bytes.program = program_bytes(device);
    bytes.total = bytes.heap + bytes.workspace + bytes.program;
    log_estimate(session, bytes);
    if (xl_check_memory_fits(session, bytes.total, available) == XL_OK)
        return XL_OK;
    return xl_fail(
        XL_BAD_INPUT, "%s%s", xl_error_message(),
        memory_given ? "" : ". If the job runs on another host, give its memory with --memory");
}

// The folder itself, or else the one that it would be made in.
static xl_status find_existing(xl_arena *arena, const char *folder, const char **existing) {
    struct stat entry;
    for (*existing = folder; lstat(*existing, &entry) != 0;
         *existing = dirname(xl_format(arena, "%s", *existing)))
        if (errno != ENOENT && errno != ENOTDIR)
            return xl_fail_errno(XL_BAD_INPUT, "cannot reach %s", folder);
    if (stat(*existing, &entry) != 0 || !S_ISDIR(entry.st_mode))
        return xl_fail(XL_BAD_INPUT, "%s is not a folder: choose another output_dir", *existing);
    if (euidaccess(*existing, W_OK | X_OK) != 0)
        return xl_fail(XL_BAD_INPUT, "cannot write to %s (%s): choose another output_dir",
                       *existing, strerror(errno));
    return XL_OK;
}

static xl_status check_room(const char *existing, double checkpoint, double needed) {
    struct statvfs disk;
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && (double)file_size.rlim_cur < checkpoint)
        return xl_fail(
            XL_BAD_INPUT, "a checkpoint takes %s, but files are limited to %s: raise `ulimit -f`",
            xl_bytes_text(checkpoint).text, xl_bytes_text((double)file_size.rlim_cur).text);
    // Some file systems do not know their size.
    if (statvfs(existing, &disk) != 0 || disk.f_blocks == 0)
        return XL_OK;
    const double room = (double)disk.f_bavail * (double)disk.f_frsize;
    if (needed <= room)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT,
                   "the run needs %s of disk space, but %s has %s: make room, choose another "
                   "output_dir, or lower trainer.keep_checkpoints",
                   xl_bytes_text(needed).text, existing, xl_bytes_text(room).text);
}

// Those of an earlier launch, which this one replaces.
static xl_status count_saved_bytes(xl_arena *arena, const char *shelf, double *bytes) {
    xl_steps steps = {0};
    XL_TRY(xl_list_shelf(arena, shelf, &steps));
    struct stat file;
    for (int i = 0; i < steps.count; i++)
        if (stat(xl_shelf_path(arena, shelf, steps.items[i]), &file) == 0)
            *bytes += (double)file.st_size;
    return XL_OK;
}

// An old one goes only once the new one is safe. How many the clock asks for is not known, so that
// is taken to be three.
static int64_t checkpoints_at_once(const xl_session *session) {
    const xl_trainer *trainer = session->experiment->trainer;
    const int64_t period = trainer->checkpoint_every_n_steps;
    const int64_t by_steps = period == XL_UNSET ? 0 : xl_divide_up(session->length.steps, period);
    return xl_min(trainer->keep_checkpoints + 1, xl_max(by_steps, 3));
}

static xl_status check_disk(xl_arena *arena, const xl_experiment *experiment, const char *folder,
                            const xl_session *session) {
    const char *shelf = xl_checkpoint_shelf(&(xl_run_folder){arena, folder});
    const char *existing = NULL;
    XL_TRY(find_existing(arena, folder, &existing));
    XL_TRY(find_existing(arena, shelf, &existing));
    if (!session)
        return XL_OK;
    const xl_variables *variables = session->variables;
    const double checkpoint = xl_checkpoint_bytes(variables);
    const double needed =
        (double)checkpoints_at_once(session) * checkpoint + (double)variables->values->bytes;
    double saved = 0;
    if (experiment->resume.continues)
        XL_TRY(count_saved_bytes(arena, shelf, &saved));
    xl_log("Disk space in %s: %s, with checkpoints of %s", folder, xl_bytes_text(needed).text,
           xl_bytes_text(checkpoint).text);
    return check_room(existing, checkpoint, needed - saved);
}

xl_status xl_check_disk_needs(xl_arena *arena, const xl_experiment *experiment, const char *folder,
                              const xl_session *session) {
    if (!folder)
        folder =
            experiment->output_dir ? experiment->output_dir : xl_folder_of_runs(arena, experiment);
    return xl_blame(check_disk(arena, experiment, folder, session), experiment, "output_dir");
}
