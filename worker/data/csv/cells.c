// A cell is what its column expects, or an error that says how the config can accept it.
#include "worker/data/csv/cells.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

#include "core/numbers.h"

enum { FEW_VALUES = 20 }; // a column with no more than these is never taken for ids

#define FAIL(table, line, column, ...) \
    xl_fail_cell((table)->body.path, line, (column)->place, (column)->name, __VA_ARGS__)

static const char *number_remedy(const xl_table *table, const char *cell) {
    double value = 0;
    if (!table->marks.thousands &&
        xl_parse_decimal(cell, (xl_number_marks){table->marks.decimal, ' '}, &value))
        return "if spaces group its digits, set `thousands` to ' '";
    const bool has_point = xl_parse_decimal(cell, (xl_number_marks){'.', ','}, &value);
    const bool has_comma = xl_parse_decimal(cell, (xl_number_marks){',', '.'}, &value);
    if (!has_point && !has_comma)
        return table->features_guessed
                   ? "correct it, or list the column under `exclude` or `categorical`"
                   : "correct it, or leave the column out of `features`, or list it under "
                     "`categorical`";
    if (!table->marks.decimal)
        return "its mark may be a decimal one or group thousands, so set `decimal` or `thousands` "
               "to '.' or ','";
    return table->marks.decimal == '.'
               ? "the decimal mark here is a point; set `decimal` or `thousands` to ','"
               : "the decimal mark here is a comma; set `decimal` or `thousands` to '.'";
}

static xl_status convert_odd_number(const xl_table *table, const xl_records *row, int index,
                                    double *value) {
    const xl_table_column *column = &table->columns.items[index];
    const char *cell = row->cells[column->place];
    if (xl_parse_decimal(cell, table->marks, value))
        return FAIL(table, row->line, column, "%.60s is too large for fp32: scale the column",
                    cell);
    if (!xl_means_missing(cell))
        return FAIL(table, row->line, column, "'%.60s' cannot be read as a number: %s", cell,
                    number_remedy(table, cell));
    if (index >= table->features)
        return FAIL(table, row->line, column,
                    "the target is missing ('%s'): fill it in, or remove the row", cell);
    if (!table->allows_missing)
        return FAIL(table, row->line, column,
                    "a number is missing ('%s'): fill it in, or set the training data's "
                    "`fill_missing` to mean, median or a number",
                    cell);
    *value = NAN;
    return XL_OK;
}

static xl_status add_text(xl_arena *arena, const xl_table *table, int index, const char *text,
                          int64_t line, xl_vocabulary *vocabulary) {
    const int limit = index < table->features ? XL_MAX_CATEGORIES : XL_MAX_TABLE_CLASSES;
    if (vocabulary->values.count == limit)
        return FAIL(table, line, &table->columns.items[index],
                    "the column has more than %d different texts: leave it out, or group them",
                    limit);
    if (!vocabulary->codes)
        vocabulary->codes = xl_own_json(arena, json_object());
    json_object_set_new(vocabulary->codes, text, json_integer(vocabulary->values.count));
    XL_PUSH(arena, vocabulary->values, xl_duplicate(arena, text, strlen(text) + 1));
    XL_PUSH(arena, vocabulary->lines, line);
    return XL_OK;
}

static xl_status convert_text(xl_arena *arena, const xl_table *table, const xl_records *row,
                              int index, xl_vocabulary *vocabulary, double *value) {
    const xl_table_column *column = &table->columns.items[index];
    const char *cell = row->cells[column->place];
    const json_t *code = json_object_get(vocabulary->codes, cell);
    if (code) {
        *value = (double)json_integer_value(code);
        return XL_OK;
    }
    XL_TRY(xl_check_cell_text(row, column->place));
    if (!*cell && index >= table->features)
        return FAIL(table, row->line, column, "the label is empty: fill it in, or remove the row");
    if (column->guessed && xl_parse_decimal(cell, table->marks, value))
        return FAIL(table, row->line, column,
                    "%.60s is a number, but the rows above have text: correct those, or list the "
                    "column under `categorical`",
                    cell);
    *value = vocabulary->values.count;
    return add_text(arena, table, index, cell, row->line, vocabulary);
}

static xl_status check_cell_count(const xl_table *table, const xl_records *row) {
    const char *path = table->body.path;
    if (row->count < table->cells)
        return xl_fail_cell(path, row->line, row->count, NULL,
                            "the row ends after %d of %d cells: complete it, or remove it",
                            row->count, table->cells);
    bool fits = row->count == table->cells || row->count == table->cells + table->spare_cells;
    for (int place = table->cells; place < row->count; place++)
        fits &= !*row->cells[place];
    if (!fits)
        return xl_fail_cell(path, row->line, table->cells, NULL,
                            "the row has %d cells, not %d: name every column, and put quotes "
                            "around a cell that holds the delimiter",
                            row->count, table->cells);
    for (int i = 0; i < table->unnamed.count && table->unnamed.items[i] < row->count; i++)
        if (*row->cells[table->unnamed.items[i]])
            return xl_fail_cell(path, row->line, table->unnamed.items[i], NULL,
                                "the column has values but no name, as pandas' index has: name or "
                                "remove it, or list the `features`");
    return XL_OK;
}

xl_status xl_convert_row(xl_arena *arena, const xl_table *table, const xl_records *row,
                         xl_vocabulary *vocabularies, double *values) {
    XL_TRY(check_cell_count(table, row));
    for (int i = 0; i < table->columns.count; i++) {
        const xl_table_column *column = &table->columns.items[i];
        if (column->is_text)
            XL_TRY(convert_text(arena, table, row, i, &vocabularies[i], &values[i]));
        else if (!xl_parse_padded_decimal(row->cells[column->place], table->marks, &values[i]) ||
                 fabs(values[i]) > FLT_MAX)
            XL_TRY(convert_odd_number(table, row, i, &values[i]));
    }
    return XL_OK;
}

// Programs differ in whether an accent is a character of its own, and in which space they write.
static const char *normalise(xl_arena *arena, const char *text) {
    char *composed = (char *)utf8proc_NFC((const uint8_t *)text);
    xl_arena_defer(arena, free, composed);
    char *end = composed;
    for (const char *at = composed; *at; at++, end++) {
        const bool is_no_break_space = at[0] == '\xc2' && at[1] == '\xa0';
        at += is_no_break_space;
        *end = *(is_no_break_space ? " " : at);
    }
    *end = '\0';
    return composed;
}

xl_status xl_merge_vocabulary(xl_arena *arena, const xl_table *table, int column,
                              const xl_vocabulary *part, xl_vocabulary *whole, int **codes) {
    *codes = XL_NEW_ARRAY(arena, int, part->values.count);
    for (int i = 0; i < part->values.count; i++) {
        const char *text = normalise(arena, part->values.items[i]);
        const json_t *code = json_object_get(whole->codes, text);
        (*codes)[i] = code ? (int)json_integer_value(code) : whole->values.count;
        if (!code)
            XL_TRY(add_text(arena, table, column, text, part->lines.items[i], whole));
    }
    return XL_OK;
}

xl_status xl_check_guessed_text(xl_arena *arena, const xl_table *table, int column) {
    const xl_table_column *self = &table->columns.items[column];
    if (column < table->features && table->features_guessed &&
        self->values.count > xl_max(FEW_VALUES, table->rows / 2))
        return FAIL(table, self->lines.items[0], self,
                    "most rows have a text of their own, such as '%.60s': list the column under "
                    "`exclude`, or under `categorical` to use it",
                    self->values.items[0]);
    json_t *seen = xl_own_json(arena, json_object());
    for (int i = 0; i < self->values.count; i++) {
        const char *folded = xl_fold_name(arena, self->values.items[i]);
        const json_t *earlier = json_object_get(seen, folded);
        if (earlier)
            return FAIL(table, self->lines.items[i], self,
                        "'%.60s' is written '%.60s' on line %" PRId64 ": spell them alike or, if "
                        "they do differ, list the column under `categorical`",
                        self->values.items[i], self->values.items[json_integer_value(earlier)],
                        self->lines.items[json_integer_value(earlier)]);
        json_object_set_new(seen, folded, json_integer(i));
    }
    return XL_OK;
}

// id, Customer ID, customer_id or PassengerId, but not acid; or what pandas calls its index.
static bool is_named_as_id(xl_arena *arena, const char *name) {
    const char *folded = xl_fold_name(arena, name);
    const size_t length = strlen(name);
    if (strcmp(folded, "id") == 0 || strcmp(folded, "index") == 0 ||
        strcmp(folded, "unnamed:0") == 0)
        return true;
    if (length < 3 || strcasecmp(name + length - 2, "id") != 0)
        return false;
    const unsigned char before = name[length - 3];
    return strchr(" _-.", before) || (islower(before) && name[length - 2] == 'I');
}

static int compare_numbers(const void *first, const void *second) {
    const double a = *(const double *)first;
    const double b = *(const double *)second;
    return (a > b) - (a < b);
}

// In a sorted table an id gives the target away, so that scores are good and predictions are not.
xl_status xl_check_guessed_numbers(xl_arena *arena, const xl_table *table, int column) {
    enum { CHECKED_ROWS = 1000 };
    const xl_table_column *self = &table->columns.items[column];
    if (table->rows <= FEW_VALUES || !is_named_as_id(arena, self->name))
        return XL_OK;
    double numbers[CHECKED_ROWS];
    const int64_t count = xl_min(table->rows, CHECKED_ROWS);
    for (int64_t row = 0; row < count; row++) {
        numbers[row] = table->values[row * table->columns.count + column];
        if (numbers[row] != floor(numbers[row]))
            return XL_OK;
    }
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    for (int64_t row = 1; row < count; row++)
        if (numbers[row] == numbers[row - 1])
            return XL_OK;
    return FAIL(table, table->body.line, self,
                "each row has a number of its own, as an id has: list the column under `exclude`, "
                "or list the `features` to use it");
}
