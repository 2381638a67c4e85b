// What a run needs of the machine: memory, and a folder with room. Each prints its estimate.
#pragma once

#include "worker/task/session.h"

// The session was compiled on a planner, whose memory is that of this host unless `memory_given`.
xl_status xl_check_memory_needs(const xl_session *session, bool memory_given);
// `folder` is the run's, or NULL if that is not known. Without `session`, only the permissions are
// checked.
xl_status xl_check_disk_needs(xl_arena *arena, const xl_experiment *experiment, const char *folder,
                              const xl_session *session);
