// Turns the cells of a table's rows into numbers.
#pragma once

#include "worker/data/csv/table.h"

// The distinct texts of a column, in order of appearance.
typedef struct {
    json_t *codes; // from a text to its index
    xl_texts values;
    XL_LIST(int64_t) lines;
} xl_vocabulary;

// Fills `values` and `vocabularies`, which both have an entry for each of the table's columns.
xl_status xl_convert_row(xl_arena *arena, const xl_table *table, const xl_records *row,
                         xl_vocabulary *vocabularies, double *values);
// Gives the index in `whole` of each text of `part`, which comes later in the file.
xl_status xl_merge_vocabulary(xl_arena *arena, const xl_table *table, int column,
                              const xl_vocabulary *part, xl_vocabulary *whole, int **codes);
// Once all rows are read, refuses text that was probably not meant to be categories.
xl_status xl_check_guessed_text(xl_arena *arena, const xl_table *table, int column);
// The same for a feature of numbers that the config does not name.
xl_status xl_check_guessed_numbers(xl_arena *arena, const xl_table *table, int column);
