// What the machine, the container and the batch system leave for this process.
#pragma once

// Bytes that can still be used without swapping or passing a cgroup or address-space limit.
double xl_available_memory(void);
// The processors' worth of time that a cgroup quota grants; infinity without one.
double xl_processor_quota(void);
// The bytes that this process has in memory now.
double xl_resident_memory(void);
