// What the Profiler writes of a timeline that has been read.
#pragma once

#include "worker/device/timeline.h"

// FOLDER/profile.txt, whose first lines are also logged, and FOLDER/profile.json.
xl_status xl_write_profile(xl_arena *arena, const xl_timeline *timeline, int64_t steps,
                           const char *folder);
