// A blank row keeps its place, so that the results line up with the table in a spreadsheet or in
// pandas.
#include "worker/inference/input_rows.h"

typedef struct {
    xl_row_visitor *visit;
    void *context;
    xl_input_row row;
    int64_t next, end; // of the file's samples
} walk;

static xl_status take_row(walk *self, bool blank) {
    self->row.sample = blank ? -1 : self->next++;
    XL_TRY(self->visit(self->context, &self->row));
    self->row.index++;
    return XL_OK;
}

// An empty line is no row, unless it is how a table of one column writes an empty cell.
static xl_status walk_table(xl_arena *arena, const xl_table *table, walk *self) {
    xl_records *records = xl_open_records(arena, table->body, table->delimiter, true);
    while (records->rest.begin < records->rest.end) {
        const bool quoted = *records->rest.begin == '"';
        XL_TRY(xl_read_record(records));
        const bool blank = xl_record_is_blank(records);
        if (!blank && (self->next == self->end || records->count < table->cells))
            return xl_fail(XL_FAILED, "%s changed while it was read", table->body.path);
        self->row.cells = blank ? NULL : records->cells;
        if (!blank || quoted || records->count > 1 || (table->cells == 1 && self->next < self->end))
            XL_TRY(take_row(self, blank));
    }
    return XL_OK;
}

xl_status xl_visit_rows(const xl_new_inputs *inputs, bool wants_cells, xl_row_visitor *visit,
                        void *context) {
    walk self = {visit, context};
    for (int file = 0; file < inputs->files.count; file++) {
        self.row = (xl_input_row){inputs->files.items[file]};
        self.end += inputs->counts[file];
        const xl_table *table = inputs->tables ? &inputs->tables[file] : NULL;
        if (table && table->rows && (wants_cells || table->lines != table->rows)) {
            xl_arena *arena = xl_arena_new();
            const xl_status status = walk_table(arena, table, &self);
            xl_arena_free(arena);
            XL_TRY(status);
        }
        while (self.next < self.end)
            XL_TRY(take_row(&self, false));
    }
    return XL_OK;
}
