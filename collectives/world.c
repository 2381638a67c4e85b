// Starts and stops MPI, and lets ranks agree on set-up.
#include "collectives/world.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectives/mpi_shared.h"

static xl_world_info world = {.size = 1, .local_size = 1};
static MPI_Comm communicator = MPI_COMM_NULL;
static MPI_Comm host_communicator = MPI_COMM_NULL;
static bool started;
static bool failed_together;
static bool rehearsing;

xl_status xl_mpi_status(int code, const char *call) {
    if (code == MPI_SUCCESS)
        return XL_OK;
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, cause, &length);
    return xl_fail(XL_FAILED, "%.*s: %s", (int)strcspn(call, "("), call, cause);
}

const xl_world_info *xl_world(void) {
    return &world;
}

MPI_Comm xl_host_communicator(void) {
    return host_communicator;
}

MPI_Comm xl_world_communicator(void) {
    return communicator;
}

xl_status xl_world_use(MPI_Comm ranks) {
    if (host_communicator != MPI_COMM_NULL)
        XL_MPI(MPI_Comm_free(&host_communicator));
    communicator = ranks;
    XL_MPI(MPI_Comm_rank(communicator, &world.rank));
    XL_MPI(MPI_Comm_size(communicator, &world.size));
    XL_MPI(MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, world.rank, MPI_INFO_NULL,
                               &host_communicator));
    XL_MPI(MPI_Comm_rank(host_communicator, &world.local_rank));
    XL_MPI(MPI_Comm_size(host_communicator, &world.local_size));
    return XL_OK;
}

static long number_in_environment(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

bool xl_started_by_launcher(void) {
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           number_in_environment("SLURM_STEP_NUM_TASKS") > 1;
}

const char *xl_mpi_version(xl_arena *arena) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    return xl_format(arena, "%.*s", (int)strcspn(version, ",\n"), version);
}

// On one host, probing for fabrics takes most of MPI's start-up and finds nothing to use.
static void skip_fabrics_on_one_host(void) {
    const long size = number_in_environment("OMPI_COMM_WORLD_SIZE");
    if (size > 0 && size == number_in_environment("OMPI_COMM_WORLD_LOCAL_SIZE") &&
        !getenv("OMPI_MCA_mtl"))
        setenv("OMPI_MCA_pml", "ob1", 0);
}

// Without PMIx, srun's tasks would each train alone, or abort inside MPI_Init.
static xl_status check_slurm_wiring(void) {
    const long tasks = number_in_environment("SLURM_STEP_NUM_TASKS");
    if (tasks <= 1 || getenv("OMPI_COMM_WORLD_SIZE") || world.size > 1)
        return XL_OK;
    // Task 0 alone reports it. The others linger, since their exit may have srun kill it.
    world.rank = (int)number_in_environment("SLURM_PROCID");
    if (world.rank > 0)
        sleep(1);
    return xl_fail(
        XL_BAD_INPUT,
        "srun started %ld tasks that cannot find each other: use `srun --mpi=pmix`, or mpirun",
        tasks);
}

xl_status xl_world_start(void) {
    gethostname(world.host, sizeof world.host - 1);
    if (!xl_started_by_launcher())
        return XL_OK;
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        XL_TRY(check_slurm_wiring());
    skip_fabrics_on_one_host();
    // For a sum in place, Open MPI would go up a tree and then down it, which takes twice as long.
    setenv("OMPI_MCA_coll_libnbc_iallreduce_algorithm", "recursive_doubling", 0);
    // The only windows are of shared memory. Open MPI 5 would try UCX first, and print its failure.
    setenv("OMPI_MCA_osc", "sm", 0);
    int provided = 0;
    XL_MPI(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    started = true;
    if (provided < MPI_THREAD_MULTIPLE)
        return xl_fail(XL_BAD_INPUT, "this MPI lacks MPI_THREAD_MULTIPLE, which the watchdog "
                                     "needs: use Open MPI 4 or later");
    XL_MPI(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    XL_TRY(xl_world_use(MPI_COMM_WORLD));
    return check_slurm_wiring();
}

void xl_world_stop(void) {
    if (!started)
        return;
    // A rank that exits with an error has mpirun kill the rest, so none leaves before all are done.
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_free(&host_communicator);
    MPI_Finalize();
    started = false;
}

xl_status xl_world_fail_together(xl_status status) {
    failed_together = true;
    return status;
}

void xl_world_forget_failure(void) {
    failed_together = false;
}

bool xl_world_failed_together(void) {
    return failed_together || world.size == 1;
}

void xl_world_rehearse(int size) {
    static xl_world_info real;
    if (!rehearsing)
        real = world;
    rehearsing = size > 0;
    world = real;
    if (rehearsing)
        world.size = size;
    failed_together = false;
}

static bool has_peers(void) {
    return world.size > 1 && !rehearsing;
}

xl_status xl_world_agree(xl_status status) {
    if (!has_peers())
        return status;
    const int mine = status == XL_OK ? INT_MAX : world.rank;
    int first = 0;
    XL_MPI_WAIT(MPI_Allreduce(&mine, &first, 1, MPI_INT, MPI_MIN, communicator));
    if (first == INT_MAX)
        return XL_OK;
    struct {
        xl_status status;
        char message[XL_MAX_MESSAGE];
    } failure = {.status = status};
    if (world.rank > 0)
        xl_set_error("%s (rank %d on %s)", xl_error_message(), world.rank, world.host);
    memcpy(failure.message, xl_error_message(), sizeof failure.message);
    XL_MPI_WAIT(MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, communicator));
    return xl_world_fail_together(xl_fail(failure.status, "%s", failure.message));
}

xl_status xl_world_broadcast(xl_arena *arena, xl_bytes *message) {
    int size = (int)message->size;
    if (has_peers())
        XL_MPI_WAIT(MPI_Bcast(&size, 1, MPI_INT, 0, communicator));
    uint8_t *copy = xl_alloc(arena, (size_t)size + 1);
    if (world.rank == 0)
        memcpy(copy, message->data, size);
    if (has_peers())
        XL_MPI_WAIT(MPI_Bcast(copy, size, MPI_BYTE, 0, communicator));
    *message = (xl_bytes){copy, size};
    return XL_OK;
}

xl_status xl_world_broadcast_text(xl_arena *arena, const char **text) {
    xl_bytes bytes = {(const uint8_t *)*text, world.rank == 0 ? strlen(*text) : 0};
    XL_TRY(xl_world_broadcast(arena, &bytes));
    *text = (const char *)bytes.data;
    return XL_OK;
}

static xl_status gather(xl_arena *arena, MPI_Comm group, int members, const void *mine,
                        size_t bytes, void **all) {
    *all = memcpy(xl_alloc(arena, bytes * members), mine, bytes);
    for (int member = 1; rehearsing && member < members; member++)
        memcpy((char *)*all + bytes * member, mine, bytes);
    if (members > 1 && !rehearsing)
        XL_MPI_WAIT(MPI_Allgather(mine, (int)bytes, MPI_BYTE, *all, (int)bytes, MPI_BYTE, group));
    return XL_OK;
}

xl_status xl_world_gather(xl_arena *arena, const void *mine, size_t bytes, void **all) {
    return gather(arena, communicator, world.size, mine, bytes, all);
}

xl_status xl_host_gather(xl_arena *arena, const void *mine, size_t bytes, void **all) {
    return gather(arena, host_communicator, world.local_size, mine, bytes, all);
}
