// `explaunch report`.
#include "collectives/world.h"
#include "launcher/report/report.h"
#include "launcher/run_command.h"

typedef struct {
    xl_run_command command;
    const char *html;
} flags;

static const xl_option options[] = {
    XL_COMMAND_FLAG("--html", xl_path_option, flags, html,
                    "Also writes a page with the runs' curves to this file"),
    {0},
};

static xl_status settle(void *section, xl_arena *arena) {
    const flags *self = section;
    // `--html RUN` or `--html CONFIG`, with the page's name forgotten, must not replace either.
    if (self->html && xl_file_exists(self->html) && !xl_has_suffix(self->html, ".html") &&
        !xl_has_suffix(self->html, ".htm"))
        return xl_fail_option(self, "--html",
                              "%s exists and is no .html file: name the page to write", self->html);
    return XL_OK;
}

const xl_component xl_report_flags = {
    .name = "report",
    .help = "explaunch report RUN ... compares runs, or the runs in folders such as runs/NAME",
    .size = sizeof(flags),
    .options = options,
    .settle = settle};

static xl_status report(xl_arena *arena, xl_texts folders, const char *page) {
    xl_reported_runs runs = {0};
    for (int i = 0; i < folders.count; i++)
        XL_TRY(xl_add_reported_runs(arena, folders.items[i], &runs));
    xl_name_reported_runs(runs);
    const xl_report_tables tables = xl_compare_runs(arena, runs);
    xl_print_tables(arena, tables);
    XL_TRY(xl_flush_results(stdout));
    return page ? xl_write_report_page(arena, page, runs, tables) : XL_OK;
}

xl_status xl_command_report(const xl_invocation *invocation) {
    const xl_run_command *command = NULL;
    XL_TRY(xl_read_run_command(invocation, &xl_report_flags, XL_ANY_FILES, &command));
    xl_texts folders = {0};
    for (int i = -1; i < command->files.count; i++) {
        const char *folder = NULL;
        XL_TRY(xl_find_folder(invocation, i < 0 ? command->run : command->files.items[i],
                              command->overrides, &folder));
        XL_PUSH(invocation->arena, folders, folder);
    }
    return xl_world_agree(xl_world()->rank == 0
                              ? report(invocation->arena, folders, ((const flags *)command)->html)
                              : XL_OK);
}
