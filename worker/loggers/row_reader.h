// Follows metrics.jsonl while the run appends to it.
#pragma once

#include <stdio.h>

#include "worker/loggers/logger.h"

typedef struct {
    FILE *stream;
    int64_t lines; // passed so far
    const json_t *ledger;
    const char *prefix;
} xl_row_reader;
typedef XL_LIST(xl_row) xl_metric_rows;

xl_status xl_open_row_reader(xl_arena *arena, const char *path, xl_row_reader *reader);
// Up to `most` rows from line `first` on, which must not have been passed. Leaves out a line that
// is damaged, and leaves one that is half written for the next call.
xl_metric_rows xl_read_metric_rows(xl_arena *arena, xl_row_reader *reader, int64_t first, int most);
