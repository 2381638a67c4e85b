// The subcommands. Each is collective, and only rank 0 prints.
#pragma once

#include "worker/task/experiment.h"

typedef struct {
    xl_arena *arena;
    char *const *argv;      // the whole command line
    char *const *arguments; // after the subcommand's name; ends with NULL
    double started;         // by xl_seconds
    bool uses_saved_run;    // without training it
    bool may_be_requeued;   // trains one run, so a batch job keeps its config
} xl_invocation;

typedef struct {
    const char *name;
    const char *arguments;
    const char *summary;
    xl_status (*run)(const xl_invocation *invocation);
    const xl_component *flags; // may be NULL
    bool trains;               // and so has something to save when it is told to stop
} xl_command;

// All that have a name, and then a zeroed row.
extern const xl_command xl_commands[];
// NULL if there is none of that name.
const xl_command *xl_find_command(const char *name);

xl_status xl_command_train(const xl_invocation *invocation);
xl_status xl_command_check(const xl_invocation *invocation);
xl_status xl_command_config(const xl_invocation *invocation);
xl_status xl_command_space(const xl_invocation *invocation);
xl_status xl_command_sweep(const xl_invocation *invocation);
xl_status xl_command_report(const xl_invocation *invocation);
xl_status xl_command_help(const xl_invocation *invocation);
xl_status xl_command_eval(const xl_invocation *invocation);
xl_status xl_command_predict(const xl_invocation *invocation);
xl_status xl_command_generate(const xl_invocation *invocation);

// With `command` NULL, lists the commands and components.
void xl_print_command_help(xl_arena *arena, const xl_command *command);

extern const xl_component xl_check_flags, xl_eval_flags, xl_predict_flags, xl_generate_flags,
    xl_report_flags;

// Composes the config on rank 0, so that every rank trains on the same one, and checks it on all.
xl_status xl_share_experiment(const xl_invocation *invocation, const xl_experiment **experiment);
// With `uses_all_ranks`, a process that no launcher started may be replaced by several. With
// `results`, that stream becomes the only way to standard output.
xl_status xl_open_device(const xl_invocation *invocation, const xl_trainer *trainer,
                         bool uses_all_ranks, FILE **results, xl_device **device);
// Another device in the place of `placed`, owned by `arena`, with that trainer's settings.
xl_status xl_reopen_device(xl_arena *arena, const xl_trainer *trainer, const xl_device *placed,
                           xl_device **device);
// Opens the device and trains, or does a fast_dev_run.
xl_status xl_launch_experiment(const xl_invocation *invocation, const xl_experiment *experiment);
