// Finds run folders, and reads what they hold. Nothing is locked, so they may be training.
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "launcher/report/report.h"

// The last line that has the text, as a row; empty if none has.
static xl_status merge_last_row(xl_reported_run *run, const char *text) {
    const char *start = (const char *)run->metrics.data;
    for (size_t end = run->metrics.size; end > 0;) {
        const char *before = memrchr(start, '\n', end - 1);
        const size_t begin = before ? before + 1 - start : 0;
        if (memmem(start + begin, end - begin, text, strlen(text))) {
            json_t *row = json_loadb(start + begin, end - begin, 0, NULL);
            if (json_object_update_new(run->results, row) != 0)
                return xl_fail(XL_BAD_INPUT, "%s is damaged at byte %zu: remove that line",
                               xl_run_file(&run->folder, "metrics.jsonl"), begin);
            return XL_OK;
        }
        end = begin;
    }
    return XL_OK;
}

static xl_status read_run(xl_reported_run *run) {
    xl_arena *arena = run->folder.arena;
    XL_TRY(xl_read_run_status(&run->folder));
    run->hparams =
        xl_own_json(arena, json_load_file(xl_run_file(&run->folder, "hparams.json"), 0, NULL));
    run->results = xl_own_json(arena, json_object());
    const char *path = xl_run_file(&run->folder, "metrics.jsonl");
    struct stat about;
    if (stat(path, &about) != 0 || about.st_size == 0)
        return XL_OK;
    XL_TRY(xl_load_file(arena, path, &run->metrics));
    const uint8_t *last = memrchr(run->metrics.data, '\n', run->metrics.size);
    run->metrics.size = last ? last + 1 - run->metrics.data : 0;
    // The very last row goes on top, for its step.
    for (const char *const *text = XL_WORDS("\"train/", "\"val/", "\"test/", "\"step\""); *text;
         text++)
        XL_TRY(merge_last_row(run, *text));
    return XL_OK;
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static xl_status add_runs(xl_arena *arena, const char *path, int depth, xl_reported_runs *runs,
                          int *found) {
    xl_reported_run run = {{arena, xl_real_path(arena, path)}};
    if (xl_file_exists(xl_run_file(&run.folder, "run.json"))) {
        ++*found;
        for (int i = 0; i < runs->count; i++)
            if (strcmp(runs->items[i].folder.path, run.folder.path) == 0)
                return XL_OK;
        XL_TRY(read_run(&run));
        XL_PUSH(arena, *runs, run);
        return XL_OK;
    }
    struct dirent **entries = NULL;
    const int count = depth > 0 ? scandir(path, &entries, is_visible, versionsort) : 0;
    xl_arena_defer(arena, free, entries);
    for (int i = 0; i < count; i++)
        xl_arena_defer(arena, free, entries[i]);
    for (int i = 0; i < count; i++)
        if (entries[i]->d_type != DT_REG)
            XL_TRY(add_runs(arena, xl_format(arena, "%s/%s", path, entries[i]->d_name), depth - 1,
                            runs, found));
    return XL_OK;
}

xl_status xl_add_reported_runs(xl_arena *arena, const char *path, xl_reported_runs *runs) {
    enum { DEPTH = 3 }; // from runs/ to the trials of a sweep
    int found = 0;
    XL_TRY(add_runs(arena, path, DEPTH, runs, &found));
    if (!found)
        return xl_fail(XL_BAD_INPUT,
                       "there is no run in %s: name a run folder such as runs/NAME/latest, a "
                       "folder of runs, or a config",
                       path);
    return XL_OK;
}

void xl_name_reported_runs(xl_reported_runs runs) {
    const char *first = runs.items[0].folder.path;
    size_t shared = strlen(first);
    for (int i = 0; i < runs.count; i++)
        while (shared > 0 &&
               (first[shared - 1] != '/' || strncmp(first, runs.items[i].folder.path, shared) != 0))
            shared--;
    for (int i = 0; i < runs.count; i++)
        runs.items[i].name = runs.items[i].folder.path + shared;
}
