// What `eval`, `predict` and `generate` share: their command line, and finding the model it names.
#pragma once

#include "launcher/commands.h"
#include "worker/inference/trained_model.h"

// The first member of each command's flags.
typedef struct {
    xl_object object;
    const char *checkpoint;
    const char *run;
    xl_texts overrides, files;
} xl_run_command;

// A row of a table of flags, which are named as the command line spells them.
#define XL_COMMAND_FLAG(flag, option_type, state, field, ...) \
    {.name = (flag), .type = &(option_type), .offset = offsetof(state, field), .help = __VA_ARGS__}
#define XL_CHECKPOINT_FLAG                                                                      \
    XL_COMMAND_FLAG("--checkpoint", xl_text_option, xl_run_command, checkpoint,                 \
                    "The weights: last, best, ema or a path; by default best, or else ema, if " \
                    "the run kept them")

// What may follow RUN, and goes into `files`.
typedef enum { XL_NO_FILES, XL_SOME_FILES, XL_ANY_FILES } xl_operands;

// Collective. Reads RUN, flags as `--flag value` or `--flag=value`, key=value overrides and
// operands.
xl_status xl_read_run_command(const xl_invocation *invocation, const xl_component *flags,
                              xl_operands operands, const xl_run_command **command);
// Collective. Also opens the device.
xl_status xl_open_trained_model(const xl_invocation *invocation, const xl_run_command *command,
                                bool uses_all_ranks, xl_trained_model *model);
// Collective. A folder stands for itself, and a config with its overrides for its run's.
xl_status xl_find_folder(const xl_invocation *invocation, const char *run, xl_texts overrides,
                         const char **folder);
