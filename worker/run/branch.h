// A branch is a run that starts from another's checkpoint, which is part of its identity.
#pragma once

#include "worker/checkpoint/format.h"
#include "worker/task/session.h"

// Collective. If the run is a branch, says so in `identity`. On rank 0, `source` is then the
// checkpoint that `resume` names; it has no path where the branch only continues.
xl_status xl_find_branch(const xl_session *session, json_t *identity, xl_checkpoint *source);
bool xl_is_branch(const json_t *identity);
// The folder of the run that wrote it, if it has not been moved from there.
const char *xl_folder_of_checkpoint(xl_arena *arena, const xl_checkpoint *checkpoint);
