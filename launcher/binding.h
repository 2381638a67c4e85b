// Applies the placement to this process.
#pragma once

#include "worker/device/backend.h"

// mpirun binds a rank to one core or socket by default. This trades such a binding, but not one
// that was asked for, for all the processors that mpirun itself has. It may run the program anew.
void xl_release_default_binding(char *const *argv);

// Collective. Binds this rank's threads and memory, and fills in the settings' gpu, threads and
// sharers.
xl_status xl_bind_rank(xl_arena *arena, const xl_gpus *gpus, xl_device_settings *settings);

// The cores that this process may use, within any quota; at least one.
xl_status xl_count_cores(xl_arena *arena, int *cores);
