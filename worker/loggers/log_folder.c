// A folder outside the run's belongs to the logger whose id it holds.
#include "worker/loggers/log_folder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "core/streams.h"

static const char *version_name(xl_arena *arena, const char *version, int attempt) {
    if (!version || !*version)
        return xl_format(arena, "version_%d", attempt);
    const bool is_number = version[strspn(version, "0123456789")] == '\0';
    return xl_format(arena, "%s%s%s", is_number ? "version_" : "", version,
                     attempt ? xl_format(arena, "-%d", attempt + 1) : "");
}

static const char *mark_in(const xl_tracking *tracking, const char *folder) {
    return xl_format(tracking->arena, "%s/.run-%s", folder, tracking->id);
}

xl_status xl_claim_log_folder(const xl_file_logger *self, xl_tracking *tracking,
                              const char **path) {
    xl_arena *arena = tracking->arena;
    *path = tracking->folder;
    if (!self->save_dir && !self->name && !self->version)
        return XL_OK;
    const char *parent =
        xl_format(arena, "%s/%s", self->save_dir ? self->save_dir : tracking->folder,
                  self->name ? self->name : tracking->name);
    const int earlier = (int)json_integer_value(json_object_get(tracking->state, "attempt"));
    *path = xl_format(arena, "%s/%s", parent, version_name(arena, self->version, earlier));
    if (xl_file_exists(mark_in(tracking, *path)))
        return XL_OK;
    for (int attempt = 0;; attempt++) {
        *path = xl_format(arena, "%s/%s", parent, version_name(arena, self->version, attempt));
        XL_TRY(
            xl_make_folders(xl_format(arena, "%.*s", (int)(strrchr(*path, '/') - *path), *path)));
        json_object_set_new(tracking->state, "attempt", json_integer(attempt));
        FILE *mark = NULL;
        if (mkdir(*path, 0777) == 0)
            return xl_open_stream(arena, mark_in(tracking, *path), "we", &mark);
        if (errno != EEXIST)
            return xl_fail_errno(XL_FAILED, "cannot create the folder %s", *path);
        if (xl_file_exists(mark_in(tracking, *path)))
            return XL_OK;
    }
}
