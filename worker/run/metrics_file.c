// A resume drops the rows that came after its checkpoint, and a branch copies those before it.
#include "worker/run/metrics_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/log.h"
#include "core/streams.h"

// Returns the bytes of the whole lines that it counts into `file`, and copies them if `copies`.
static off_t take_rows(FILE *earlier, int64_t rows, bool copies, xl_metrics_file *file) {
    char *line = NULL;
    size_t capacity = 0;
    off_t bytes = 0;
    for (; file->rows < rows; file->rows++) {
        const ssize_t length = getline(&line, &capacity, earlier);
        if (length <= 0 || line[length - 1] != '\n')
            break;
        if (copies)
            fwrite(line, 1, length, file->stream);
        bytes += length;
    }
    free(line);
    return bytes;
}

xl_status xl_open_metrics_file(xl_arena *arena, const char *path, const char *earlier, int64_t rows,
                               xl_metrics_file *file) {
    const bool copies = strcmp(path, earlier) != 0;
    *file = (xl_metrics_file){path};
    XL_TRY(xl_open_stream(arena, path, copies ? "we" : "ae", &file->stream));
    FILE *source = fopen(earlier, "re");
    if (!source && !copies)
        return xl_fail_errno(XL_FAILED, "cannot read %s", path);
    const off_t bytes = source ? take_rows(source, rows, copies, file) : 0;
    if (source)
        fclose(source);
    if (fflush(file->stream) != 0 || ftruncate(fileno(file->stream), bytes) != 0)
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    if (file->rows < rows)
        xl_warn(
            "%s has %lld of the %lld rows from before the checkpoint, so the metrics have a gap",
            earlier, (long long)file->rows, (long long)rows);
    return XL_OK;
}

xl_status xl_append_row(xl_metrics_file *file, const json_t *row) {
    json_dumpf(row, file->stream, 0);
    fputc('\n', file->stream);
    XL_TRY(xl_flush_stream(file->stream, file->path));
    file->rows++;
    return XL_OK;
}
