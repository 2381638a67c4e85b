// Finds the row that names a CSV file's columns.
#pragma once

#include "worker/data/csv/table.h"

typedef struct {
    xl_texts names;
    json_t *places; // from each folded name to a list of the columns that have it
    int64_t line;
    char delimiter;
    xl_lines body;
} xl_header;

// The first row that has the `wanted` names, under the request's delimiter or any usual one; else
// the row that has most of them.
xl_status xl_find_header(xl_arena *arena, const xl_table_request *request, xl_texts wanted,
                         xl_header *header);
// The column of exactly that name, or else of that name in another case or spacing.
xl_status xl_find_column(xl_arena *arena, const xl_header *header, const char *name, int *place);
