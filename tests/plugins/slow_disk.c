// Preloaded, it makes each fsync of a checkpoint take FSYNC_SECONDS longer.
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier): how `syscall` is asked for
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    const char *seconds = getenv("FSYNC_SECONDS");
    if (seconds && readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/step-"))
        sleep((unsigned)strtol(seconds, NULL, 10));
    return (int)syscall(SYS_fsync, file);
}
