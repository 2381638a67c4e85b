// The list of subcommands.
#include "launcher/commands.h"

#include <string.h>

const xl_command xl_commands[] = {
    {"check", "CONFIG [--ranks N]", "find problems, and estimate memory", xl_command_check,
     &xl_check_flags},
    {"config", "CONFIG [--composed] [--keys]", "print the resolved config", xl_command_config},
    {"space", "CONFIG [key=value ...]", "list the open hyperparameters", xl_command_space},
    {"sweep", "CONFIG [key=value ...]", "search them", xl_command_sweep, .trains = true},
    {"eval", "RUN [--split val|test]", "print the metrics as JSON", xl_command_eval,
     &xl_eval_flags},
    {"predict", "RUN FILE ... [--output FILE]", "run the model on images, tables or arrays",
     xl_command_predict, &xl_predict_flags},
    {"generate", "RUN --prompt TEXT", "continue a text", xl_command_generate, &xl_generate_flags},
    {"report", "RUN ... [--html FILE]", "compare runs", xl_command_report, &xl_report_flags},
    {"help", "[NAME] [plugins=FILE]", "list components, or one's options", xl_command_help},
    {0},
};

const xl_command *xl_find_command(const char *name) {
    for (const xl_command *command = xl_commands; command->name; command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}
