// Globs, through the C library.
#include "worker/data/files/match.h"

#include <glob.h>
#include <string.h>

// The leading part of a path that exists is no pattern, even if a folder is called `data[1]`.
static const char *escape_existing_part(xl_arena *arena, const char *path) {
    size_t literal = strlen(path);
    while (literal > 0 && !xl_file_exists(xl_format(arena, "%.*s", (int)literal, path)))
        do
            literal--;
        while (literal > 0 && path[literal] != '/');
    char *pattern = xl_alloc(arena, 2 * strlen(path) + 1);
    for (size_t from = 0, to = 0; path[from]; from++) {
        if (from < literal && strchr("*?[\\", path[from]))
            pattern[to++] = '\\';
        pattern[to++] = path[from];
    }
    return pattern;
}

xl_status xl_match_files(xl_arena *arena, const char *pattern, xl_texts *paths) {
    glob_t found = {0};
    const int result = glob(escape_existing_part(arena, pattern), 0, NULL, &found);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        XL_PUSH(arena, *paths, xl_format(arena, "%s", found.gl_pathv[i]));
    globfree(&found);
    return result == 0 ? XL_OK
                       : xl_fail(XL_BAD_INPUT, "no file matches %s: correct the path", pattern);
}
