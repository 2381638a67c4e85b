// Reads chosen columns of a CSV file into memory.
#pragma once

#include "core/options.h"
#include "worker/data/csv/number.h"
#include "worker/data/csv/records.h"

enum { XL_MAX_CATEGORIES = 10000, XL_MAX_TABLE_CLASSES = 1000000 };

typedef struct {
    const char *path, *encoding;
    char delimiter; // 0 to take it from the header, as the decimal mark is from the numbers
    xl_number_marks marks;
    bool header;
    xl_texts features, targets; // without features, all other columns but the excluded ones
    xl_texts excluded, categorical;
    bool has_classes; // so the target is text
    bool allows_missing;
    const json_t *like; // the xl_describe_layout of a table whose features this one has too
    bool allows_ids;
} xl_table_request;

typedef struct {
    const char *name;
    int place; // in the file's rows
    bool is_text;
    bool guessed; // that it is text; nothing in the config says so

    // Of a text column, whose cells become indices of these:
    xl_texts values;
    XL_LIST(int64_t) lines; // where each first appears
} xl_table_column;

typedef struct {
    xl_lines body;
    char delimiter;
    xl_number_marks marks;
    bool allows_missing;
    int cells;          // of a row
    int spare_cells;    // empty ones that rows may have after those
    int numbered_cells; // that other files must have too, for want of a header; else 0
    int features;       // the columns after them are the targets
    bool features_guessed, refuses_ids;
    XL_LIST(xl_table_column) columns;
    XL_LIST(int) unnamed; // places that must stay empty
    xl_texts names;       // of all places

    // Once the rows are read:
    int64_t rows, lines; // there are more lines if some are blank, or if cells span several
    double *values;      // [rows, columns]; NaN where a number is missing
} xl_table;

// Finds the header, the columns and their types. The text stays in `arena`.
xl_status xl_find_layout(xl_arena *arena, const xl_table_request *request, xl_table *table);
// A new reference.
json_t *xl_describe_layout(const xl_table *table);
xl_status xl_read_rows(xl_arena *arena, xl_table *table);
