// Reads limits from /proc and from the cgroup v2 hierarchy.
#include "core/quota.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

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
        value[strcspn(value, "\n")] = '\0';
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

double xl_available_memory(void) {
    double available = fmin(1024 * read_number("/proc", "meminfo", "MemAvailable:"),
                            tightest_over_cgroups(cgroup_memory));
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY)
        available = fmin(available, (double)address_space.rlim_cur -
                                        1024 * read_number("/proc/self", "status", "VmSize:"));
    return fmax(available, 0);
}

double xl_resident_memory(void) {
    return 1024 * read_number("/proc/self", "status", "VmRSS:");
}

double xl_processor_quota(void) {
    return tightest_over_cgroups(cgroup_processors);
}
