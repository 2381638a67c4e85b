// Finds out whether Open MPI bound this rank by default or by request.
#include "collectives/launch_policy.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectives/mpi_shared.h"
#include "collectives/world.h"

static const char *const policy_variables[] = {
    "OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_hwloc_base_cpu_set",
    "OMPI_MCA_hwloc_base_cpu_list",       "OMPI_MCA_rmaps_base_mapping_policy",
    "OMPI_MCA_rmaps_rank_file_path",      "OMPI_MCA_orte_rankfile",
    "PRTE_MCA_hwloc_default_cpu_list",    "PRTE_MCA_rmaps_default_mapping_policy"};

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

// Open MPI 5's mpirun is PRRTE.
static bool started_by_prrte(void) {
    return getenv("PRTE_LAUNCHED");
}

bool xl_binding_may_be_default(void) {
    for (int i = 0; i < XL_COUNT_OF(policy_variables); i++) {
        const char *value = getenv(policy_variables[i]);
        if (value && *value)
            return false;
    }
    return started_by_prrte() || (getenv("OMPI_MCA_orte_bound_at_launch") && !policy_in_files());
}

// Leaves `text` alone if the job has no such key. The types are those of the PMIx standard's ABI:
// Open MPI always brings the library, but not always its header.
static void read_job_text(const char *key, char *text, size_t size) {
    enum { PMIX_STRING = 3 };
    struct {
        char name[256];
        uint32_t rank;
    } job = {.rank = UINT32_MAX - 1}; // the wildcard
    struct {
        uint16_t type;
        char *text;
    } *value = NULL;
    typedef int getter(const void *, const char *, const void *, size_t, void *);
    getter *get = (getter *)dlsym(RTLD_DEFAULT, "PMIx_Get");
    snprintf(job.name, sizeof job.name, "%s", getenv("PMIX_NAMESPACE") ?: "");
    if (!get || get(&job, key, NULL, 0, &value) != 0)
        return;
    if (value->type == PMIX_STRING) {
        snprintf(text, size, "%s", value->text);
        free(value->text);
    }
    free(value);
}

// PRRTE's default maps by some unit, binds to the same one, and marks that as optional: BYCORE and
// CORE:IF-SUPPORTED. `--bind-to` drops the mark; PE=n, a list of CPUs and a rank file map
// otherwise.
bool xl_binding_proved_chosen(void) {
    if (!started_by_prrte())
        return false;
    char binding[128] = "";
    char mapping[128] = "";
    read_job_text("pmix.bindto", binding, sizeof binding);
    read_job_text("pmix.mapby", mapping, sizeof mapping);
    return !strstr(binding, ":IF-SUPPORTED") ||
           strncmp(mapping + strlen("BY"), binding, strcspn(binding, ":")) != 0;
}
