// Finds, falls back between and prunes a run's checkpoints.
#include "worker/checkpoint/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/files.h"
#include "core/log.h"

const char *xl_shelf_path(xl_arena *arena, const char *shelf, int64_t step) {
    return xl_format(arena, "%s/step-%lld.safetensors", shelf, (long long)step);
}

static int newest_first(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first;
    const int64_t b = *(const int64_t *)second;
    return (a < b) - (a > b);
}

static xl_status list_with_suffix(xl_arena *arena, const char *shelf, const char *suffix,
                                  xl_steps *steps) {
    *steps = (xl_steps){0};
    DIR *folder = opendir(shelf);
    if (!folder)
        return errno == ENOENT ? XL_OK : xl_fail_errno(XL_BAD_INPUT, "cannot read %s", shelf);
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        const char *name = entry->d_name;
        const long long step = strtoll(name + strcspn(name, "0123456789"), NULL, 10);
        if (strcmp(name, xl_format(arena, "step-%lld.safetensors%s", step, suffix)) == 0)
            XL_PUSH(arena, *steps, step);
    }
    closedir(folder);
    if (steps->count > 1)
        qsort(steps->items, steps->count, sizeof *steps->items, newest_first);
    return XL_OK;
}

xl_status xl_list_shelf(xl_arena *arena, const char *shelf, xl_steps *steps) {
    return list_with_suffix(arena, shelf, "", steps);
}

xl_status xl_set_aside(xl_arena *arena, const char *shelf, int64_t step, const char *suffix) {
    const char *path = xl_shelf_path(arena, shelf, step);
    if (rename(path, xl_format(arena, "%s%s", path, suffix)) != 0)
        return xl_fail_errno(XL_BAD_INPUT, "cannot set %s aside", path);
    return XL_OK;
}

xl_status xl_clear_aside(xl_arena *arena, const char *shelf, const char *suffix) {
    xl_steps steps;
    XL_TRY(list_with_suffix(arena, shelf, suffix, &steps));
    for (int i = 0; i < steps.count; i++)
        unlink(xl_format(arena, "%s%s", xl_shelf_path(arena, shelf, steps.items[i]), suffix));
    return XL_OK;
}

xl_status xl_prepare_shelf(xl_arena *arena, const char *shelf) {
    XL_TRY(xl_make_folders(shelf));
    if (access(xl_format(arena, "%s/.", shelf), W_OK) != 0)
        return xl_fail_errno(XL_BAD_INPUT, "cannot write to %s", shelf);
    return xl_clear_aside(arena, shelf, ".partial");
}

void xl_prune_shelf(xl_arena *arena, const char *shelf, int64_t count) {
    xl_steps steps;
    if (xl_list_shelf(arena, shelf, &steps) != XL_OK)
        return;
    for (int64_t i = count; i < steps.count; i++)
        unlink(xl_shelf_path(arena, shelf, steps.items[i]));
}

xl_status xl_open_newest_checkpoint(xl_arena *arena, const char *shelf, bool owned,
                                    xl_checkpoint *checkpoint) {
    *checkpoint = (xl_checkpoint){0};
    xl_steps steps;
    XL_TRY(xl_list_shelf(arena, shelf, &steps));
    for (int i = 0; i < steps.count; i++) {
        const char *path = xl_shelf_path(arena, shelf, steps.items[i]);
        bool damaged = false;
        const xl_status status = xl_open_checkpoint(arena, path, checkpoint, &damaged);
        if (damaged) {
            xl_warn("skipping a damaged checkpoint: %s", xl_error_message());
            continue;
        }
        for (int later = 0; later < i && owned && status == XL_OK; later++)
            XL_TRY(xl_set_aside(arena, shelf, steps.items[later], ".damaged"));
        return status;
    }
    if (steps.count == 0)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT,
                   "every checkpoint in %s is damaged: restore one from a backup, or set "
                   "resume=false to start afresh in a new folder",
                   shelf);
}
