// A device that steps are compiled for, but that takes no memory and runs nothing.
#pragma once

#include "worker/task/session.h"

// Plans as the CUDA back end, or as the CPU's. `memory` is the bytes that it says it has.
xl_status xl_open_planner(xl_arena *arena, bool gpu, double memory,
                          const xl_device_settings *settings, xl_device **device);
// The bytes that the libraries take beside the heap. Comes once, after the last step is compiled.
xl_status xl_plan_workspace(const xl_session *session, double *bytes);
