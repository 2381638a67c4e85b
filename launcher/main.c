// Runs a subcommand on every rank, and reports its failure once.
#include <signal.h>

#include "collectives/world.h"
#include "core/clock.h"
#include "core/log.h"
#include "launcher/binding.h"
#include "launcher/commands.h"
#include "worker/builtins.h"

static xl_status print_version(const xl_invocation *invocation) {
    xl_log("explaunch %s", XL_VERSION);
    return XL_OK;
}

static const struct {
    const char *name;
    xl_status (*run)(const xl_invocation *invocation);
} commands[] = {{"config", xl_command_config},   {"eval", xl_command_eval},
                {"predict", xl_command_predict}, {"generate", xl_command_generate},
                {"help", xl_command_help},       {"--help", xl_command_help},
                {"-h", xl_command_help},         {"--version", print_version}};

static xl_status dispatch(xl_invocation *invocation) {
    const char *first = invocation->arguments[0];
    for (int i = 0; first && i < XL_COUNT_OF(commands); i++)
        if (strcmp(first, commands[i].name) == 0) {
            invocation->arguments++;
            return commands[i].run(invocation);
        }
    if (first && first[0] == '-')
        return xl_world_fail_together(xl_fail(
            XL_BAD_INPUT, "there is no option %s; `explaunch help` shows the commands", first));
    return xl_command_train(invocation);
}

static xl_status run(xl_invocation *invocation) {
    XL_TRY(xl_world_start());
    if (xl_world()->rank == 0)
        xl_log_enable();
    XL_TRY(xl_register_builtins());
    return dispatch(invocation);
}

int main(int argc, char **argv) {
    xl_release_default_binding(argv);
    signal(SIGXFSZ, SIG_IGN); // a file-size limit becomes a write error with the file's name
    xl_invocation invocation = {xl_arena_new(), argv, argv + (argc > 0), xl_seconds()};
    const xl_status status = run(&invocation);
    const xl_world_info *world = xl_world();
    if (status != XL_OK && !xl_world_failed_together()) {
        // The other ranks may be waiting for this one, and so would any clean-up for them.
        xl_set_error("%s (rank %d on %s)", xl_error_message(), world->rank, world->host);
        xl_log_error(xl_error_message());
        xl_world_abort(status);
    }
    if (status != XL_OK && world->rank == 0)
        xl_log_error(xl_error_message());
    xl_arena_free(invocation.arena);
    xl_world_stop();
    return (int)status;
}
