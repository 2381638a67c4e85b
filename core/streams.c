// Opens and flushes files, with errors that name them.
#include "core/streams.h"

static void close_stream(void *stream) {
    fclose(stream);
}

xl_status xl_open_stream(xl_arena *arena, const char *path, const char *mode, FILE **stream) {
    *stream = fopen(path, mode);
    if (!*stream)
        return xl_fail_errno(XL_FAILED, "cannot %s %s", *mode == 'r' ? "read" : "write", path);
    xl_arena_defer(arena, close_stream, *stream);
    return XL_OK;
}

xl_status xl_flush_stream(FILE *stream, const char *path) {
    if (fflush(stream) != 0 || ferror(stream))
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    return XL_OK;
}
