// The subcommands. Each is collective, and only rank 0 prints.
#pragma once

#include "worker/task/experiment.h"

typedef struct {
    xl_arena *arena;
    char *const *argv;      // the whole command line
    char *const *arguments; // after the subcommand's name; ends with NULL
    double started;         // by xl_seconds
} xl_invocation;

xl_status xl_command_train(const xl_invocation *invocation);
xl_status xl_command_config(const xl_invocation *invocation);
xl_status xl_command_help(const xl_invocation *invocation);

// Composes the config on rank 0, so that every rank trains on the same one, and checks it on all.
xl_status xl_share_experiment(const xl_invocation *invocation, const xl_experiment **experiment);
