// Finds out whether Open MPI bound this rank by default or by request.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectives/mpi_shared.h"
#include "collectives/world.h"

static const char *const policy_variables[] = {
    "hwloc_base_binding_policy", "hwloc_base_cpu_set",   "hwloc_base_cpu_list",
    "rmaps_base_mapping_policy", "rmaps_rank_file_path", "orte_rankfile"};

static bool is_set_in_files(const char *name) {
    int index = 0;
    int length = 0;
    MPI_T_cvar_handle handle;
    char value[4096] = "";
    return MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS &&
           MPI_T_cvar_handle_alloc(index, NULL, &handle, &length) == MPI_SUCCESS &&
           length < (int)sizeof value && MPI_T_cvar_read(handle, value) == MPI_SUCCESS && value[0];
}

// A policy from mca-params.conf shows only through MPI_T. Hiding the components from it saves a
// fifth of a second, and would break MPI afterwards, so a child asks.
static bool policy_in_files(void) {
    const pid_t child = fork();
    if (child == 0) {
        int provided = 0;
        setenv("OMPI_MCA_mca_base_component_path", "/dev/null", 1);
        MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
        _exit(is_set_in_files("hwloc_base_binding_policy") ||
              is_set_in_files("hwloc_base_cpu_list"));
    }
    int result = 0;
    return child < 0 || waitpid(child, &result, 0) < 0 || result != 0;
}

bool xl_launcher_binding_was_chosen(void) {
    for (int i = 0; i < XL_COUNT_OF(policy_variables); i++) {
        char name[64];
        snprintf(name, sizeof name, "OMPI_MCA_%s", policy_variables[i]);
        const char *value = getenv(name);
        if (value && *value)
            return true;
    }
    return policy_in_files();
}
