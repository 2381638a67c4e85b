// The input is a CSV file. Our fast paths must agree with libcsv and strtod.
#include "tests/fuzz/product.h"
#include "tests/fuzz/support.h"
#include "worker/data/csv/number.h"
#include "worker/data/csv/records.h"

typedef struct {
    xl_arena *arena;
    xl_records *ours;
    xl_texts cells; // libcsv's, of the current record
    bool has_text;
} comparison;

// The length of the space, tab or no-break space that `text` starts with.
static size_t blank_length(const char *text) {
    return strncmp(text, "\u00a0", 2) == 0 ? 2 : *text == ' ' || *text == '\t';
}

static void take_cell(void *bytes, size_t length, void *context) {
    comparison *self = context;
    char *text = xl_format(self->arena, "%.*s", (int)length, length ? (char *)bytes : "");
    while (blank_length(text))
        text += blank_length(text);
    size_t kept = 0;
    for (size_t at = 0; text[at];)
        if (blank_length(text + at))
            at += blank_length(text + at);
        else
            kept = ++at;
    text[kept] = '\0';
    self->has_text |= kept > 0;
    XL_PUSH(self->arena, self->cells, text);
}

static void check_number(const char *cell) {
    double value = 0;
    if (!xl_parse_padded_decimal(cell, (xl_number_marks){'.'}, &value))
        return;
    char *end = NULL;
    REQUIRE(value == strtod(cell, &end) && !*end);
}

static void compare_record(int ending, void *context) {
    comparison *self = context;
    if (self->has_text) {
        REQUIRE(xl_next_record(self->ours) == XL_OK && self->ours->count == self->cells.count);
        for (int i = 0; i < self->cells.count; i++) {
            REQUIRE(strcmp(self->ours->cells[i], self->cells.items[i]) == 0);
            check_number(self->ours->cells[i]);
        }
    }
    *self = (comparison){self->arena, self->ours};
}

static void compare_with_libcsv(xl_arena *arena, xl_bytes input, char delimiter) {
    const char *text = (const char *)input.data;
    const xl_lines lines = {"fuzz.csv", text, text + input.size, 1};
    comparison self = {arena, xl_open_records(arena, lines, delimiter, true)};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, delimiter);
    const bool valid =
        csv_parse(&parser, text, input.size, take_cell, compare_record, &self) == input.size &&
        csv_fini(&parser, take_cell, compare_record, &self) == 0;
    csv_free(&parser);
    REQUIRE(accepted(xl_next_record(self.ours)) == valid);
    REQUIRE(!valid || self.ours->count == 0);
}

void fuzz(xl_arena *arena, xl_bytes input) {
    static const char *const choices[] = {
        "target: y", "target: y, fill_missing: median, standardize: inputs, thousands: ','",
        "header: false, target: [1, 2], encoding: latin1"};
    if (!memchr(input.data, '\0', input.size))
        compare_with_libcsv(arena, input, memchr(input.data, '\t', input.size / 2) ? '\t' : ',');
    const char *path = write_file(arena, "fuzz.csv", input);
    for (int i = 0; i < XL_COUNT_OF(choices); i++)
        check_dataset(arena,
                      xl_format(arena, "{_target_: CSVDataset, path: %s, %s}", path, choices[i]));
}
