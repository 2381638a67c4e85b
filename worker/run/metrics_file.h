// metrics.jsonl, one row a line.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "core/json.h"

typedef struct {
    const char *path;
    FILE *stream;
    int64_t rows;
} xl_metrics_file;

// Starts the file at `path` as the first `rows` rows of `earlier`, which may be that same file.
xl_status xl_open_metrics_file(xl_arena *arena, const char *path, const char *earlier, int64_t rows,
                               xl_metrics_file *file);
xl_status xl_append_row(xl_metrics_file *file, const json_t *row);
