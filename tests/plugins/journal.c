// A logger that writes a line for each figure, and can be made to hang.
#include <explaunch.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    xl_logger logger;
    bool hangs;
    FILE *file;
} journal;

static const xl_option options[] = {
    XL_FLAG(journal, hangs, "Never returns from `write`", .fallback = "false"),
    XL_LOGGER_OPTIONS(15),
    {0},
};

static void close_file(void *file) {
    fclose(file);
}

static xl_status open_journal(void *logger, xl_tracking *tracking) {
    journal *self = logger;
    const char *path = xl_format(tracking->arena, "%s/journal.txt", tracking->folder);
    self->file = fopen(path, "a");
    if (!self->file)
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    xl_arena_defer(tracking->arena, close_file, self->file);
    return XL_OK;
}

static xl_status write_rows(void *logger, xl_tracking *tracking, const xl_row *rows, int count) {
    const journal *self = logger;
    (void)tracking;
    while (self->hangs)
        pause();
    for (const xl_row *row = rows; row < rows + count; row++)
        for (int i = 0; i < row->figures.count; i++)
            fprintf(self->file, "%s %lld %.17g\n", row->figures.items[i].name, (long long)row->step,
                    row->figures.items[i].value);
    return fflush(self->file) == 0 ? XL_OK : xl_fail_errno(XL_FAILED, "cannot write the journal");
}

static const xl_logger_type journal_type = {
    .component = {&xl_logger_kind, "Journal", .help = "Writes a line for each figure",
                  .size = sizeof(journal), .options = options},
    .open = open_journal,
    .write = write_rows,
};

XL_PLUGIN(&journal_type.component);
