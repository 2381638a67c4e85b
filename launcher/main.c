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

static xl_status print_version(const xl_invocation *invocation) {
    xl_log("explaunch %s", XL_VERSION);
    return XL_OK;
}

static const struct {
    const char *name;
    xl_status (*run)(const xl_invocation *invocation);
    bool has_topic; // in `explaunch help`
} commands[] = {{"config", xl_command_config, true},
                {"check", xl_command_check, true},
                {"space", xl_command_space},
                {"sweep", xl_command_sweep, true},
                {"eval", xl_command_eval, true},
                {"predict", xl_command_predict, true},
                {"generate", xl_command_generate, true},
                {"report", xl_command_report, true},
                {"help", xl_command_help},
                {"--help", xl_command_help},
                {"-h", xl_command_help},
                {"--version", print_version}};

static bool asks_for_help(char *const *argument) {
    for (; *argument; argument++) {
        if (strcmp(*argument, "--help") == 0 || strcmp(*argument, "-h") == 0)
            return true;
        if (**argument == '-' && !strchr(*argument, '=') && argument[1])
            argument++; // a flag's value is the user's text
    }
    return false;
}

// With `topic` NULL, the list of commands.
static xl_status print_help(const xl_invocation *invocation, const char *topic) {
    xl_invocation help = *invocation;
    help.arguments = (char *const[]){(char *)topic, NULL};
    return xl_command_help(&help);
}

static xl_status dispatch(xl_invocation *invocation) {
    const char *first = invocation->arguments[0];
    const bool helps = first && asks_for_help(invocation->arguments + 1);
    for (int i = 0; first && i < XL_COUNT_OF(commands); i++)
        if (strcmp(first, commands[i].name) == 0) {
            if (helps)
                return print_help(invocation, commands[i].has_topic ? first : NULL);
            invocation->arguments++;
            return commands[i].run(invocation);
        }
    if (first && first[0] == '-')
        return xl_world_fail_together(xl_fail(
            XL_BAD_INPUT, "there is no option %s; `explaunch help` shows the commands", first));
    return helps ? print_help(invocation, NULL) : xl_command_train(invocation);
}

// Any other command has nothing to save.
static bool trains(const char *first) {
    for (int i = 0; i < XL_COUNT_OF(commands); i++)
        if (strcmp(first, commands[i].name) == 0)
            return strcmp(first, "sweep") == 0;
    return true;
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
