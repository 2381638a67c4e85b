// The config names at least one column, so the row that holds those names gives the delimiter too,
// and whatever comes before that row is a title.
#include "worker/data/csv/header.h"

#include <string.h>

#include "core/text.h"

enum { MAX_TITLE_ROWS = 100 };

typedef struct {
    xl_lines lines; // from the row on
    char delimiter;
    int score; // two for each wanted name, and one for having several cells
} candidate;

static json_t *index_names(xl_arena *arena, xl_texts names) {
    json_t *places = xl_own_json(arena, json_object());
    for (int i = 0; i < names.count; i++) {
        const char *folded = xl_fold_name(arena, names.items[i]);
        if (!json_object_get(places, folded))
            json_object_set_new_nocheck(places, folded, json_array());
        json_array_append_new(json_object_get(places, folded), json_integer(i));
    }
    return places;
}

static int score_row(const xl_records *row, const json_t *wanted) {
    xl_arena *arena = xl_arena_new();
    json_t *found = xl_own_json(arena, json_object());
    int filled = 0;
    for (int i = 0; i < row->count; i++) {
        const char *folded = xl_fold_name(arena, row->cells[i]);
        if (json_object_get(wanted, folded))
            json_object_set_new_nocheck(found, folded, json_null());
        filled += *folded != '\0';
    }
    const int score = 2 * (int)json_object_size(found) + (filled > 1);
    xl_arena_free(arena);
    return score;
}

static xl_status search(xl_records *records, char delimiter, const json_t *wanted, int rows,
                        candidate *best) {
    const int perfect = 2 * (int)json_object_size(wanted) + 1;
    for (int row = 0; row < rows; row++) {
        const xl_lines before = records->rest;
        if (best->score == perfect && before.line >= best->lines.line)
            break;
        XL_TRY(xl_next_record(records));
        if (!records->count)
            break;
        const int score = score_row(records, wanted);
        if (score > best->score || (score == best->score && before.line < best->lines.line))
            *best = (candidate){before, delimiter, score};
    }
    return XL_OK;
}

// A comma comes last, since the files that use another delimiter often have decimal commas.
static xl_status choose_row(const xl_table_request *request, xl_lines lines, xl_texts wanted,
                            candidate *best) {
    const char given[] = {request->delimiter, '\0'};
    xl_status status = XL_OK;
    for (const char *delimiter = *given ? given : "\t;|,"; *delimiter; delimiter++) {
        xl_arena *arena = xl_arena_new();
        const xl_status searched =
            search(xl_open_records(arena, lines, *delimiter, false), *delimiter,
                   index_names(arena, request->header ? wanted : (xl_texts){0}),
                   request->header ? MAX_TITLE_ROWS : 1, best);
        status = searched == XL_OK ? status : searched;
        xl_arena_free(arena);
    }
    if (best->score > 0 || (best->score == 0 && status == XL_OK))
        return XL_OK;
    return status == XL_OK ? xl_fail(XL_BAD_INPUT, "%s is empty", lines.path) : status;
}

xl_status xl_find_header(xl_arena *arena, const xl_table_request *request, xl_texts wanted,
                         xl_header *header) {
    xl_lines lines;
    XL_TRY(xl_read_lines(arena, request->path, request->encoding, &lines));
    candidate best = {.score = -1};
    XL_TRY(choose_row(request, lines, wanted, &best));
    xl_records *records = xl_open_records(arena, best.lines, best.delimiter, false);
    XL_TRY(xl_next_record(records));
    *header = (xl_header){.line = records->line,
                          .delimiter = best.delimiter,
                          .body = request->header ? records->rest : best.lines};
    for (int i = 0; i < records->count; i++) {
        XL_TRY(xl_check_cell_text(records, i));
        const bool is_trailing = i + 1 == records->count && !*records->cells[i];
        XL_PUSH(arena, header->names,
                request->header || is_trailing ? records->cells[i] : xl_format(arena, "%d", i + 1));
    }
    header->places = index_names(arena, header->names);
    return XL_OK;
}

static xl_status fail_unknown(xl_arena *arena, const xl_header *header, const char *name) {
    enum { LISTED = 20 };
    xl_suggestion suggestion = {.written = name};
    const char *list = "";
    bool has_numbers = false;
    for (int i = 0; i < header->names.count; i++) {
        const char *own = header->names.items[i];
        xl_consider(&suggestion, own);
        has_numbers |= xl_evident_decimal_mark(own) != 0;
        if (i < LISTED)
            list = xl_format(arena, "%s%s'%.60s'", list, i ? ", " : "", own);
    }
    const char *remedy = "name one of them, or set `delimiter` if they are not told apart";
    if (suggestion.nearest)
        remedy = xl_format(arena, "did you mean '%s'?", suggestion.nearest);
    else if (has_numbers)
        remedy = "if the file has no header, set `header: false` and number its columns from 1";
    return xl_fail_cell(header->body.path, header->line, -1, NULL,
                        "there is no column '%s' among %s%s; %s", name, list,
                        header->names.count > LISTED ? ", ..." : "", remedy);
}

xl_status xl_find_column(xl_arena *arena, const xl_header *header, const char *name, int *place) {
    const json_t *alike = json_object_get(header->places, xl_fold_name(arena, name));
    if (!alike)
        return fail_unknown(arena, header, name);
    int matches = 0;
    for (size_t i = 0; i < json_array_size(alike); i++) {
        const int other = (int)json_integer_value(json_array_get(alike, i));
        if (json_array_size(alike) == 1 || strcmp(header->names.items[other], name) == 0) {
            *place = other;
            matches++;
        }
    }
    if (matches == 1)
        return XL_OK;
    return xl_fail_cell(header->body.path, header->line, -1, NULL,
                        "columns %lld and %lld are both called '%s': rename one",
                        json_integer_value(json_array_get(alike, 0)) + 1,
                        json_integer_value(json_array_get(alike, 1)) + 1, name);
}
