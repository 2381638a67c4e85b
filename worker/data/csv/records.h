// The text of a CSV file, and its records one at a time.
#pragma once

#include <csv.h>

#include "core/files.h"

enum { XL_MAX_CSV_COLUMNS = 100000, XL_MAX_CSV_RECORD_BYTES = 16 << 20 };

// Some whole lines of a file, in UTF-8.
typedef struct {
    const char *path;
    const char *begin, *end;
    int64_t line; // the number of the first
    bool marked;  // the file began with a byte-order mark, or had another encoding
} xl_lines;

xl_status xl_check_is_text(const char *path, const void *text, int64_t bytes);
// Checks only that the start is text.
// A byte-order mark wins over `encoding`, which is NULL for UTF-8. A .gz file is unpacked.
xl_status xl_read_lines(xl_arena *arena, const char *path, const char *encoding, xl_lines *lines);

typedef struct {
    // The current record, whose cells have no spaces around them and are padded as numbers need:
    int count; // 0 after the last record
    char **cells;
    int64_t line;

    xl_lines rest;
    struct csv_parser parser;
    const char *line_feed; // the next, or the end
    char *storage, *stored;
    bool complete;
} xl_records;

// With `strict`, a quote that does not enclose its cell is an error.
xl_records *xl_open_records(xl_arena *arena, xl_lines lines, char delimiter, bool strict);
// Passes over records whose cells are all empty.
xl_status xl_next_record(xl_records *records);
// Takes those too. Some text must be left.
xl_status xl_read_record(xl_records *self);
bool xl_record_is_blank(const xl_records *records);

// Sets the error to "PATH, line N, column M (NAME): message". `column` counts from 0, and is left
// out if negative; `name` may be NULL.
XL_PRINTF(5)
void xl_set_cell_error(const char *path, int64_t line, int column, const char *name,
                       const char *format, ...);
#define xl_fail_cell(...) (xl_set_cell_error(__VA_ARGS__), (xl_status)XL_BAD_INPUT)

// Fails, with the remedy, unless the current record's cell is UTF-8.
xl_status xl_check_cell_text(const xl_records *records, int column);
// What is left of a name once letter case, spaces and underscores do not count.
const char *xl_fold_name(xl_arena *arena, const char *name);
