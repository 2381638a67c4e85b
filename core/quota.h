// What the machine, the container and the batch system leave for this process.
#pragma once

#include <stddef.h>

#include "core/status.h"

// Bytes that can still be used without swapping, or passing a cgroup's limit or a `ulimit`.
double xl_available_memory(void);
// Fails unless that many are. `purpose` starts the error.
xl_status xl_check_memory(size_t bytes, const char *purpose);
// Ends the process with an error, for an allocation that has no way to report one.
[[noreturn]] void xl_exit_for_lack_of_memory(void);
// The processors' worth of time that a cgroup quota grants; infinity without one.
double xl_processor_quota(void);
// The bytes that this process has in memory now.
double xl_resident_memory(void);
