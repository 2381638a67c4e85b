// Chooses a table's columns, and learns their types and the decimal mark from its first rows. A
// later cell that disagrees is an error, so a wrong guess never changes a value.
#include "worker/data/csv/header.h"

enum { SURVEYED_ROWS = 1000 };
enum { EXCLUDED = 1, CATEGORICAL = 2, TARGET = 4, FEATURE = 8 };

typedef struct {
    xl_arena *arena;
    const xl_table_request *request;
    xl_header header;
    uint8_t *roles; // of each place
    xl_table *table;
} layout;

static bool flag_in(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static xl_status choose_feature_names(xl_arena *arena, const xl_table_request *request,
                                      xl_texts *names) {
    const json_t *known = json_object_get(request->like, "features");
    *names = known ? (xl_texts){0} : request->features;
    json_t *folded = xl_own_json(arena, json_object());
    for (size_t i = 0; i < json_array_size(known); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(known, i), "name"));
        XL_PUSH(arena, *names, name ? name : "");
        json_object_set_new(folded, xl_fold_name(arena, names->items[i]), json_null());
    }
    for (int i = 0; known && i < request->features.count; i++)
        if (request->features.count != names->count ||
            !json_object_get(folded, xl_fold_name(arena, request->features.items[i])))
            return xl_fail(XL_BAD_INPUT,
                           "%s is given other `features` than the training data has: leave them "
                           "out here, since they follow its",
                           request->path);
    return XL_OK;
}

static xl_status mark(const layout *self, xl_texts names, int role) {
    for (int i = 0; i < names.count; i++) {
        int place = 0;
        XL_TRY(xl_find_column(self->arena, &self->header, names.items[i], &place));
        self->roles[place] |= role;
    }
    return XL_OK;
}

static xl_status add_column(const layout *self, const char *name, int role) {
    int place = 0;
    XL_TRY(xl_find_column(self->arena, &self->header, name, &place));
    if (self->roles[place] & (role | FEATURE))
        return xl_fail_cell(self->request->path, self->header.line, place, name,
                            "`features` and `target` may name a column only once");
    self->roles[place] |= role;
    XL_PUSH(self->arena, self->table->columns,
            {self->header.names.items[place], place, self->roles[place] & CATEGORICAL});
    return XL_OK;
}

static xl_status add_other_columns(const layout *self) {
    for (int place = 0; place < self->header.names.count; place++) {
        const char *name = self->header.names.items[place];
        if (!*name)
            XL_PUSH(self->arena, self->table->unnamed, place);
        else if (!(self->roles[place] & EXCLUDED))
            XL_TRY(add_column(self, name, FEATURE));
    }
    return XL_OK;
}

static xl_status choose_columns(const layout *self, xl_texts features) {
    const xl_table_request *request = self->request;
    xl_table *table = self->table;
    XL_TRY(mark(self, request->targets, EXCLUDED));
    XL_TRY(mark(self, request->like ? (xl_texts){0} : request->categorical, CATEGORICAL));
    table->features_guessed = features.count == 0;
    table->refuses_ids = table->features_guessed && !request->allows_ids;
    if (table->features_guessed) {
        XL_TRY(mark(self, request->excluded, EXCLUDED));
        XL_TRY(add_other_columns(self));
    }
    for (int i = 0; i < features.count; i++)
        XL_TRY(add_column(self, features.items[i], FEATURE));
    table->features = table->columns.count;
    if (!table->features)
        return xl_fail_cell(request->path, self->header.line, -1, NULL,
                            "no column is left to be a feature: add one, or set `delimiter`");
    for (int i = 0; i < request->targets.count; i++)
        XL_TRY(add_column(self, request->targets.items[i], TARGET));
    return XL_OK;
}

// What the first rows show of a column.
typedef struct {
    bool has_number;
    int words, numeric_texts; // such as 4wd, $5 or 1.2x
    int points, commas;       // that can only be decimal marks
} evidence;

static void weigh_cell(const char *cell, bool is_target, evidence *seen) {
    double value = 0;
    if (xl_parse_decimal(cell, (xl_number_marks){'.', ','}, &value) ||
        xl_parse_decimal(cell, (xl_number_marks){',', '.'}, &value))
        seen->has_number = true;
    else if (xl_looks_numeric(cell))
        seen->numeric_texts++;
    else if (is_target ? *cell != '\0' : !xl_means_missing(cell))
        seen->words++;
    const char decimal = xl_evident_decimal_mark(cell);
    seen->points += decimal == '.';
    seen->commas += decimal == ',';
}

// Faulty rows are left for the full reading to report.
static void survey(xl_table *table, evidence *seen) {
    xl_arena *arena = xl_arena_new();
    xl_records *records = xl_open_records(arena, table->body, table->delimiter, true);
    for (int row = 0; row < SURVEYED_ROWS && xl_next_record(records) == XL_OK; row++) {
        if (row == 0 && records->count > table->cells)
            table->spare_cells = records->count - table->cells;
        const int spare = records->count - table->cells;
        for (int i = 0; i < table->columns.count && (!spare || spare == table->spare_cells); i++)
            weigh_cell(records->cells[table->columns.items[i].place], i >= table->features,
                       &seen[i]);
    }
    xl_arena_free(arena);
}

static void choose_types(const layout *self, const evidence *seen) {
    const json_t *like = self->request->like;
    for (int i = 0; i < self->table->columns.count; i++) {
        xl_table_column *column = &self->table->columns.items[i];
        const bool is_target = i >= self->table->features;
        column->is_text |= is_target && self->request->has_classes;
        if (like && is_target)
            column->is_text |= flag_in(like, "text_target");
        else if (like)
            column->is_text = flag_in(json_array_get(json_object_get(like, "features"), i), "text");
        else if (!column->is_text)
            column->is_text = column->guessed =
                !seen[i].has_number && seen[i].words > seen[i].numeric_texts;
    }
}

// 0 where the file leaves it open whether 1.234 is more than a thousand.
static char choose_decimal_mark(const layout *self, const evidence *seen) {
    const xl_table *table = self->table;
    if (table->marks.thousands == '.' || table->marks.thousands == ',')
        return table->marks.thousands == '.' ? ',' : '.';
    int64_t balance = 0;
    bool shown = false;
    for (int i = 0; i < table->columns.count; i++)
        if (!table->columns.items[i].is_text) {
            balance += seen[i].points - seen[i].commas;
            shown |= seen[i].points || seen[i].commas;
        }
    if (shown)
        return balance >= 0 ? '.' : ',';
    const char *delimiter = json_string_value(json_object_get(self->request->like, "delimiter"));
    const char *decimal = json_string_value(json_object_get(self->request->like, "decimal"));
    if (decimal && (table->cells == 1 || (delimiter && *delimiter == table->delimiter)))
        return *decimal;
    return table->delimiter == ',' ? '.' : 0;
}

// Without names, a file that lacks an earlier target column would shift the features.
static xl_status check_numbering(const layout *self) {
    const xl_table_request *request = self->request;
    xl_table *table = self->table;
    for (int i = table->features; !request->header && i < table->columns.count; i++)
        for (int j = 0; j < table->features; j++)
            if (table->columns.items[i].place < table->columns.items[j].place)
                table->numbered_cells = table->cells;
    const json_int_t needed = json_integer_value(json_object_get(request->like, "numbered_cells"));
    if (table->cells >= needed)
        return XL_OK;
    return xl_fail_cell(request->path, self->header.line, -1, NULL,
                        "the row has %d cells, but the training file numbers %lld: keep all its "
                        "columns, with any value as the target",
                        table->cells, needed);
}

xl_status xl_find_layout(xl_arena *arena, const xl_table_request *request, xl_table *table) {
    layout self = {arena, request, .table = table};
    xl_texts features;
    XL_TRY(choose_feature_names(arena, request, &features));
    xl_texts wanted = {0};
    for (int i = 0; i < features.count + request->targets.count; i++)
        XL_PUSH(arena, wanted,
                i < features.count ? features.items[i]
                                   : request->targets.items[i - features.count]);
    XL_TRY(xl_find_header(arena, request, wanted, &self.header));
    const xl_texts names = self.header.names;
    *table = (xl_table){self.header.body,        self.header.delimiter, request->marks,
                        request->allows_missing, names.count,           .names = names};
    self.roles = xl_alloc(arena, names.count);
    XL_TRY(choose_columns(&self, features));
    while (!*names.items[table->cells - 1] && !self.roles[table->cells - 1])
        table->cells--; // a delimiter at the header's end
    XL_TRY(check_numbering(&self));
    evidence *seen = XL_NEW_ARRAY(arena, evidence, table->columns.count);
    survey(table, seen);
    choose_types(&self, seen);
    if (!table->marks.decimal)
        table->marks.decimal = choose_decimal_mark(&self, seen);
    for (int i = table->features; i < table->columns.count && request->targets.count > 1; i++)
        if (table->columns.items[i].is_text)
            return xl_fail_cell(request->path, self.header.line, table->columns.items[i].place,
                                table->columns.items[i].name,
                                "a target of text must be the only target");
    return XL_OK;
}

json_t *xl_describe_layout(const xl_table *table) {
    json_t *features = json_array();
    for (int i = 0; i < table->features; i++)
        json_array_append_new(features, json_pack("{ss sb}", "name", table->columns.items[i].name,
                                                  "text", table->columns.items[i].is_text));
    const bool text_target =
        table->columns.count > table->features && table->columns.items[table->features].is_text;
    return json_pack("{so sb si ss ss}", "features", features, "text_target", text_target,
                     "numbered_cells", table->numbered_cells, "delimiter",
                     (char[]){table->delimiter, '\0'}, "decimal",
                     (char[]){table->marks.decimal, '\0'});
}
