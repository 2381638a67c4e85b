// Reads limits from /proc and from the cgroup v2 hierarchy.
#include "core/quota.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/text.h"

// The rest of the first line that starts with `label`.
static bool read_field(const char *folder, const char *name, const char *label, char *value,
                       int capacity) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(value, capacity, file))
        found = strncmp(value, label, strlen(label)) == 0;
    fclose(file);
    if (found) {
        *strchrnul(value, '\n') = '\0';
        memmove(value, value + strlen(label), strlen(value) - strlen(label) + 1);
    }
    return found;
}

// NaN, which fmin ignores, when the field is absent or says "max".
static double read_number(const char *folder, const char *name, const char *label) {
    char value[256];
    char *end = value;
    const double number =
        read_field(folder, name, label, value, sizeof value) ? strtod(value, &end) : 0;
    return end == value ? NAN : number;
}

// A limit may be set on any ancestor: Slurm puts it on the job, above the step and the task.
static double tightest_over_cgroups(double (*limit_of)(const char *folder)) {
    char group[PATH_MAX];
    if (!read_field("/proc/self", "cgroup", "0::", group, sizeof group))
        return INFINITY;
    double tightest = INFINITY;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        char folder[PATH_MAX + 16];
        snprintf(folder, sizeof folder, "/sys/fs/cgroup%s", group);
        tightest = fmin(tightest, limit_of(folder));
    }
    return tightest;
}

// Cached file pages are left out of the usage, because the kernel gives them back.
static double cgroup_memory(const char *folder) {
    return read_number(folder, "memory.max", "") - read_number(folder, "memory.stat", "anon ");
}

static double cgroup_processors(const char *folder) {
    char value[256];
    if (!read_field(folder, "cpu.max", "", value, sizeof value))
        return NAN;
    char *period = NULL;
    const double quota = strtod(value, &period);
    return period == value ? NAN : quota / strtod(period, NULL);
}

// `usage` labels the line of /proc/self/status that the kernel holds against the limit.
static double left_under(int resource, const char *usage) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return INFINITY;
    return (double)limit.rlim_cur - 1024 * read_number("/proc/self", "status", usage);
}

double xl_available_memory(void) {
    const double shared = fmin(1024 * read_number("/proc", "meminfo", "MemAvailable:"),
                               tightest_over_cgroups(cgroup_memory));
    const double own = fmin(left_under(RLIMIT_AS, "VmSize:"), left_under(RLIMIT_DATA, "VmData:"));
    return fmax(fmin(shared, own), 0);
}

xl_status xl_check_memory(size_t bytes, const char *purpose) {
    const size_t worth_asking = (size_t)16 << 20;
    const double available = bytes < worth_asking ? INFINITY : xl_available_memory();
    if ((double)bytes > available)
        return xl_fail(XL_BAD_INPUT, "%s needs %s of memory, but %s is available", purpose,
                       xl_bytes_text((double)bytes).text, xl_bytes_text(available).text);
    return XL_OK;
}

[[noreturn]] void xl_exit_for_lack_of_memory(void) {
    static pthread_mutex_t first_to_fail = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first_to_fail);
    fputs("explaunch: error: no memory is left: give the job more, or use smaller samples or fewer "
          "num_workers\n",
          stderr);
    _exit(XL_FAILED);
}

double xl_resident_memory(void) {
    return 1024 * read_number("/proc/self", "status", "VmRSS:");
}

double xl_processor_quota(void) {
    return tightest_over_cgroups(cgroup_processors);
}
