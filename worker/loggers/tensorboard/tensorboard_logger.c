// TensorBoardLogger. Each launch empties the earlier event files and writes the whole run, since
// TensorBoard's fast loader has no way to drop the points that a resume has dropped.
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "core/streams.h"
#include "core/text.h"
#include "worker/loggers/log_folder.h"
#include "worker/loggers/tensorboard/events.h"

typedef struct {
    xl_file_logger base;
    const char *sub_dir;
    bool log_graph, default_hp_metric;

    const char *path;
    FILE *file;
} tensorboard_logger;

static const xl_option options[] = {
    XL_FILE_LOGGER_OPTIONS,
    XL_TEXT(tensorboard_logger, sub_dir, "A folder inside the one that the others choose"),
    XL_NO_EFFECT(tensorboard_logger, log_graph),
    XL_NO_EFFECT(tensorboard_logger, default_hp_metric),
    {0},
};

// They must stay: TensorBoard's Python loader never gets past a file that vanishes under it.
static xl_status empty_files(xl_arena *arena, const char *folder, const char *suffix) {
    DIR *listing = opendir(folder);
    if (!listing)
        return xl_fail_errno(XL_FAILED, "cannot read %s", folder);
    xl_status status = XL_OK;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (xl_has_suffix(entry->d_name, suffix) &&
            truncate(xl_format(arena, "%s/%s", folder, entry->d_name), 0) != 0)
            status = xl_fail_errno(XL_FAILED, "cannot write %s/%s", folder, entry->d_name);
    closedir(listing);
    return status;
}

// Indented JSON lines are a block of code, in which Markdown and HTML stay text.
static const char *tags_as_markdown(xl_arena *arena, json_t *tags) {
    const char *markdown = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (tags, key, value)
        markdown = xl_format(arena, "%s    %s: %s\n", markdown,
                             xl_json_text(arena, xl_own_json(arena, json_string(key))),
                             xl_json_text(arena, value));
    return markdown;
}

static xl_status open_events(void *logger, xl_tracking *tracking) {
    tensorboard_logger *self = logger;
    xl_arena *arena = tracking->arena;
    const char *folder = NULL;
    XL_TRY(xl_claim_log_folder(&self->base, tracking, &folder));
    folder = self->sub_dir ? xl_format(arena, "%s/%s", folder, self->sub_dir) : folder;
    XL_TRY(xl_make_folders(folder));
    XL_TRY(empty_files(arena, folder, xl_format(arena, ".%s", tracking->id)));
    tracking->rows = 0;
    // A TensorBoard that is watching only moves on to a name that sorts later.
    self->path =
        xl_format(arena, "%s/events.out.tfevents.%.6f.%s", folder, xl_unix_time(), tracking->id);
    XL_TRY(xl_open_stream(arena, self->path, "we", &self->file));
    xl_write_event_header(arena, self->file, tracking->started);
    xl_write_session_start_event(arena, self->file, tracking->started, tracking->parameters);
    xl_write_text_event(arena, self->file, xl_unix_time(), "launch",
                        tags_as_markdown(arena, tracking->tags));
    return xl_flush_stream(self->file, self->path);
}

static xl_status write_rows(void *logger, xl_tracking *tracking, const xl_row *rows, int count) {
    const tensorboard_logger *self = logger;
    xl_arena *scratch = xl_arena_new();
    for (int i = 0; i < count; i++)
        xl_write_scalars_event(scratch, self->file, &rows[i]);
    xl_arena_free(scratch);
    return xl_flush_stream(self->file, self->path);
}

static xl_status close_events(void *logger, xl_tracking *tracking, xl_outcome outcome) {
    const tensorboard_logger *self = logger;
    if (outcome != XL_RUN_STOPPED)
        xl_write_session_end_event(tracking->arena, self->file, tracking->ended,
                                   outcome == XL_RUN_FINISHED);
    return xl_flush_stream(self->file, self->path);
}

const xl_logger_type xl_tensorboard_logger = {
    .component = {&xl_logger_kind, "TensorBoardLogger",
                  .help = "Writes scalars and hyperparameters as TensorBoard events",
                  .size = sizeof(tensorboard_logger), .options = options},
    .keeps_at_close = true,
    .open = open_events,
    .write = write_rows,
    .close = close_events,
};
