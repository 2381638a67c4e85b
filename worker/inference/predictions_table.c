// The file has the delimiter and the decimal mark of the table that it extends, so that whatever
// opened that one opens this one.
#include "worker/inference/predictions_table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WHOLE = -1, MOST_SPREAD_VALUES = 1000 };

typedef struct {
    const char *name, *key;
    int element; // of the field's list, or WHOLE
} column;

struct xl_predictions_table {
    const xl_table *source; // NULL if the inputs are no tables
    char delimiter, decimal;
    XL_LIST(column) columns;
};

static bool same_layout(const xl_table *a, const xl_table *b) {
    if (a->cells != b->cells || a->delimiter != b->delimiter)
        return false;
    for (int i = 0; i < a->cells; i++)
        if (strcmp(a->names.items[i], b->names.items[i]) != 0)
            return false;
    return true;
}

static void add_columns(xl_arena *arena, const char *key, const json_t *field, xl_texts targets,
                        xl_predictions_table *self) {
    const size_t count = json_array_size(field);
    if (strcmp(key, "values") != 0 || !count || count > MOST_SPREAD_VALUES ||
        json_is_array(json_array_get(field, 0))) {
        XL_PUSH(arena, self->columns, {xl_format(arena, "predicted_%s", key), key, WHOLE});
        return;
    }
    for (int i = 0; i < (int)count; i++)
        XL_PUSH(arena, self->columns,
                {targets.count == (int)count ? xl_format(arena, "predicted_%s", targets.items[i])
                                             : xl_format(arena, "predicted_%d", i),
                 key, i});
}

xl_status xl_plan_predictions_table(xl_arena *arena, const xl_new_inputs *inputs, json_t *fields,
                                    xl_texts targets, xl_predictions_table **table) {
    const xl_table *tables = inputs->tables;
    for (int i = 1; tables && i < inputs->files.count; i++)
        if (!same_layout(tables, &tables[i]))
            return xl_fail(XL_BAD_INPUT,
                           "%s and %s differ in their columns, and so cannot share one CSV file: "
                           "predict them separately",
                           inputs->files.items[0], inputs->files.items[i]);
    xl_predictions_table *self = *table = XL_NEW(arena, xl_predictions_table);
    *self = (xl_predictions_table){.delimiter = ',', .decimal = '.'};
    if (tables && tables->rows) {
        self->source = tables;
        self->decimal = tables->marks.decimal == ',' ? ',' : '.';
        if (tables->cells > 1) // or else the file shows no delimiter
            self->delimiter = tables->delimiter;
    }
    const char *key = NULL;
    json_t *field = NULL;
    json_object_foreach (fields, key, field)
        add_columns(arena, key, field, targets, self);
    return XL_OK;
}

// A spreadsheet runs a cell that starts like a formula, even in quotes. Signed numbers stay
// numbers.
static void write_cell(const xl_predictions_table *self, const char *text, FILE *file) {
    const bool is_formula = strspn(text, "=+-@\t\r") && text[strspn(text, "+-0123456789.,eE% ")];
    if (!is_formula && !strpbrk(text, (char[]){self->delimiter, '"', '\r', '\n', '\0'})) {
        fputs(text, file);
        return;
    }
    xl_arena *arena = xl_arena_new();
    const char *cell = xl_format(arena, "%s%s", is_formula ? "'" : "", text);
    csv_fwrite(file, cell, strlen(cell));
    xl_arena_free(arena);
}

static void write_field(const xl_predictions_table *self, const json_t *field, FILE *file) {
    if (json_is_string(field)) {
        write_cell(self, json_string_value(field), file);
    } else if (field && !json_is_null(field)) {
        char *text = json_dumps(field, JSON_ENCODE_ANY | XL_PREDICTION_DIGITS);
        char *point = json_is_real(field) ? strchr(text, '.') : NULL;
        if (point)
            *point = self->decimal;
        write_cell(self, text, file);
        free(text);
    }
}

void xl_write_predictions_header(const xl_predictions_table *table, FILE *file) {
    const xl_table *source = table->source;
    if (!source)
        fputs("file,index", file);
    else if (source->body.marked) // Excel takes a file without the mark for an older encoding
        fputs("\xef\xbb\xbf", file);
    for (int i = 0; source && i < source->cells; i++) {
        if (i > 0)
            fputc(table->delimiter, file);
        write_cell(table, source->names.items[i], file);
    }
    for (int i = 0; i < table->columns.count; i++) {
        fputc(table->delimiter, file);
        write_cell(table, table->columns.items[i].name, file);
    }
    fputc('\n', file);
}

void xl_write_prediction_row(const xl_predictions_table *table, const xl_input_row *row,
                             const json_t *fields, FILE *file) {
    if (!table->source) {
        write_cell(table, row->file, file);
        fprintf(file, ",%" PRId64, row->index);
    }
    for (int i = 0; table->source && i < table->source->cells; i++) {
        if (i > 0)
            fputc(table->delimiter, file);
        write_cell(table, row->cells ? row->cells[i] : "", file);
    }
    for (int i = 0; i < table->columns.count; i++) {
        const column *own = &table->columns.items[i];
        const json_t *field = json_object_get(fields, own->key);
        fputc(table->delimiter, file);
        write_field(table, own->element == WHOLE ? field : json_array_get(field, own->element),
                    file);
    }
    fputc('\n', file);
}

xl_status xl_check_replaceable(const xl_predictions_table *table, const char *path) {
    char *header = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&header, &size);
    if (!stream)
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    xl_write_predictions_header(table, stream);
    fclose(stream);
    xl_arena *arena = xl_arena_new();
    xl_bytes old = {0};
    xl_status status = xl_file_exists(path) ? xl_map_file(arena, path, &old) : XL_OK;
    if (old.size && (old.size < size || memcmp(old.data, header, size) != 0))
        status = xl_fail(XL_BAD_INPUT,
                         "--output %s would overwrite a file with other columns than these "
                         "predictions: choose another name, or remove it",
                         path);
    xl_arena_free(arena);
    free(header);
    return status;
}
