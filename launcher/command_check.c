// `explaunch check`.
#include "collectives/world.h"
#include "core/log.h"
#include "launcher/run_command.h"
#include "launcher/share_config.h"
#include "worker/check/check.h"

typedef struct {
    xl_run_command command;
    int64_t ranks;
    double memory;
} check_flags;

static const xl_option options[] = {
    XL_COMMAND_FLAG("--ranks", xl_integer_option, check_flags, ranks,
                    "Of the job; as many as the same command would start, if left out",
                    .range = "[1, 65536]"),
    XL_COMMAND_FLAG("--memory", xl_number_option, check_flags, memory,
                    "GiB that each rank has on its device; this host's for the CPU, if left out",
                    .range = "(0, inf)"),
    {0},
};

const xl_component xl_check_flags = {.name = "check",
                                     .help = "explaunch check CONFIG [key=value ...] reports all "
                                             "that would stop the run, and its memory",
                                     .size = sizeof(check_flags),
                                     .options = options};

static xl_status report(const xl_problems *problems) {
    const int count = problems->found.count;
    if (count == 0) {
        xl_log("No problem found");
        return XL_OK;
    }
    if (count == 1)
        return xl_fail(XL_BAD_INPUT, "%s", problems->found.items[0].message);
    for (int i = 0; i < count; i++)
        xl_log_error(problems->found.items[i].message);
    return xl_fail(XL_BAD_INPUT, "%d problems found", count);
}

static xl_status check(const xl_invocation *invocation, const check_flags *flags) {
    xl_arena *arena = invocation->arena;
    xl_texts words = {0};
    XL_PUSH(arena, words, flags->command.run);
    for (int i = 0; i < flags->command.overrides.count; i++)
        XL_PUSH(arena, words, flags->command.overrides.items[i]);
    XL_PUSH(arena, words, NULL);
    xl_invocation plain = *invocation;
    plain.arguments = (char *const *)words.items;
    xl_node *config = NULL;
    XL_TRY(xl_resolve_command(&plain, &config));
    const xl_check_settings settings = {(int)xl_max(flags->ranks, 0),
                                        isnan(flags->memory) ? 0 : ldexp(flags->memory, 30)};
    xl_problems problems = {arena};
    XL_TRY(xl_check_config(config, settings, &problems));
    return report(&problems);
}

xl_status xl_command_check(const xl_invocation *invocation) {
    const xl_run_command *command = NULL;
    if (!invocation->arguments[0])
        return xl_world_fail_together(
            xl_fail(XL_BAD_INPUT, "name a config file; see `explaunch help check`"));
    XL_TRY(xl_read_run_command(invocation, &xl_check_flags, XL_NO_FILES, &command));
    return xl_world_agree(xl_world()->rank == 0 ? check(invocation, (const check_flags *)command)
                                                : XL_OK);
}
