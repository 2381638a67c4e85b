// Starts the ranks of a command that no launcher has started.
#pragma once

#include "launcher/commands.h"

// Runs the command anew in that many ranks of this host, and ends the process with their status. It
// returns only if they were not started. If they train, a signal to stop has them save first.
xl_status xl_start_workers(const xl_invocation *invocation, int64_t workers, bool trains);
