// Runs a subcommand on every rank, and reports its failure once.
#include <signal.h>

#include "collectives/watchdog.h"
#include "collectives/world.h"
#include "core/clock.h"
#include "core/log.h"
#include "launcher/binding.h"
#include "launcher/commands.h"
#include "worker/builtins.h"
#include "worker/task/signals.h"

static bool is_help_flag(const char *argument) {
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool asks_for_help(char *const *argument) {
    for (; *argument; argument++) {
        if (is_help_flag(*argument))
            return true;
        if (**argument == '-' && !strchr(*argument, '=') && argument[1])
            argument++; // a flag's value is the user's text
    }
    return false;
}

static xl_status refuse_option(const char *option) {
    const bool is_hydras = strcmp(option, "-m") == 0 || strcmp(option, "--multirun") == 0;
    return xl_fail(XL_BAD_INPUT, "there is no option %s; %s", option,
                   is_hydras ? "`explaunch sweep` runs several trials"
                             : "`explaunch help` shows the commands");
}

static xl_status dispatch(xl_invocation *invocation) {
    const char *first = invocation->arguments[0];
    if (!first)
        return xl_command_train(invocation);
    if (strcmp(first, "--version") == 0) {
        xl_log("explaunch %s", XL_VERSION);
        return XL_OK;
    }
    const xl_command *command = xl_find_command(is_help_flag(first) ? "help" : first);
    if (!command && first[0] == '-')
        return xl_world_fail_together(refuse_option(first));
    if (asks_for_help(invocation->arguments + 1)) {
        xl_print_command_help(invocation->arena, command);
        return XL_OK;
    }
    if (!command)
        return xl_command_train(invocation);
    invocation->arguments++;
    return command->run(invocation);
}

static bool trains(const char *first) {
    const xl_command *command = xl_find_command(first);
    return command ? command->trains : first[0] != '-';
}

static xl_status run(xl_invocation *invocation) {
    XL_TRY(xl_world_start());
    if (xl_world()->rank == 0)
        xl_log_enable();
    XL_TRY(xl_register_builtins());
    return dispatch(invocation);
}

int main(int argc, char **argv) {
    xl_hold_stop_signals();
    xl_release_default_binding(argv);
    xl_release_stop_signals(argc > 1 && trains(argv[1]));
    signal(SIGXFSZ, SIG_IGN); // a file-size limit becomes a write error with the file's name
    xl_invocation invocation = {xl_arena_new(), argv, argv + (argc > 0), xl_seconds()};
    const xl_status status = run(&invocation);
    // The other ranks may be waiting for this one, and so would any clean-up for them.
    if (status != XL_OK && !xl_world_failed_together())
        xl_fail_alone(status);
    if (status == XL_STOPPED)
        xl_log("%s", xl_error_message());
    else if (status != XL_OK && xl_world()->rank == 0)
        xl_log_error(xl_error_message());
    xl_arena_free(invocation.arena);
    xl_world_stop();
    return (int)status;
}
