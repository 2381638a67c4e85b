// CSVDataset: features and targets from the named columns of a table.
#include "worker/data/csv/csv_dataset.h"

#include <float.h>
#include <math.h>

typedef struct {
    xl_dataset dataset;
    const char *path;
    xl_texts target, features, exclude, categorical, classes, standardize;
    const char *fill_missing;
    int handle_unknown;
    bool header;
    const char *delimiter, *decimal, *thousands, *encoding;
    bool allows_ids;
} csv_dataset;

enum { REFUSE_UNKNOWN, IGNORE_UNKNOWN };

// The options that say how to read the file are neutral, since what is read identifies the run.
static const xl_option options[] = {
    XL_PATH(csv_dataset, path, "A CSV file, which may be gzipped", .required = true),
    XL_TEXTS(csv_dataset, target, "The column of labels, or the columns of numbers, to predict",
             .neutral = true),
    XL_TEXTS(csv_dataset, features, "The columns to predict from; all others if left out",
             .neutral = true),
    XL_TEXTS(csv_dataset, exclude, "Columns that are no features, such as an id", .neutral = true),
    XL_TEXTS(csv_dataset, categorical, "Columns to take as text even if they hold numbers",
             .neutral = true),
    XL_TEXTS(csv_dataset, classes, "The labels, in the order of the outputs; sorted if left out",
             .neutral = true),
    XL_STANDARDIZE_OPTION(csv_dataset),
    XL_TEXT(csv_dataset, fill_missing,
            "What stands for a missing feature: the training data's mean or median, or a number"),
    XL_CHOICE(csv_dataset, handle_unknown, "ignore gives a category that training lacks all zeros",
              .words = XL_WORDS("error", "ignore"), .fallback = "error"),
    XL_FLAG(csv_dataset, header, "A row names the columns; without one they are 1, 2, ...",
            .fallback = "true", .neutral = true),
    XL_TEXT(csv_dataset, delimiter, "One character; the header's comma, ;, tab or | if left out",
            .neutral = true),
    XL_TEXT(csv_dataset, decimal, "'.' or ','; the one that the numbers show if left out",
            .neutral = true),
    XL_TEXT(csv_dataset, thousands, "The character that groups digits, if numbers have one",
            .neutral = true),
    XL_TEXT(csv_dataset, encoding, "Of a file with no byte-order mark; UTF-8 if left out",
            .neutral = true),
    XL_DATASET_OPTIONS,
    {0},
};

static char character_of(const char *text) {
    if (text && strcmp(text, "\\t") == 0)
        return '\t';
    return *(text ? text : "");
}

static xl_status check_character(const csv_dataset *self, const char *option, const char *text,
                                 const char *allowed) {
    if (!text || ((!text[1] || strcmp(text, "\\t") == 0) && strchr(allowed, character_of(text))))
        return XL_OK;
    return xl_fail_option(self, option, "expected one of the characters \"%s\", not '%s'", allowed,
                          text);
}

static xl_status check_classes(const csv_dataset *self, xl_arena *arena) {
    json_t *seen = xl_own_json(arena, json_object());
    for (int i = 0; i < self->classes.count; i++) {
        if (json_object_get(seen, self->classes.items[i]))
            return xl_fail_option(self, "classes", "lists '%s' twice: remove one",
                                  self->classes.items[i]);
        json_object_set_new(seen, self->classes.items[i], json_null());
    }
    return XL_OK;
}

static xl_status settle(void *dataset, xl_arena *arena) {
    const csv_dataset *self = dataset;
    if (!self->target.count && !self->features.count)
        return xl_fail_option(self, NULL, "CSVDataset needs 'target': the column to predict");
    if (self->features.count && self->exclude.count)
        return xl_fail_option(self, "exclude", "has no use beside `features`: remove one of them");
    XL_TRY(check_character(self, "delimiter", self->delimiter, ",;|:^~ \t"));
    XL_TRY(check_character(self, "decimal", self->decimal, ".,"));
    XL_TRY(check_character(self, "thousands", self->thousands, ".,' _"));
    if (self->decimal && character_of(self->decimal) == character_of(self->thousands))
        return xl_fail_option(self, "thousands", "is the decimal mark too: change one of them");
    const char *fill = self->fill_missing;
    double number = 0;
    if (fill && strcmp(fill, "mean") != 0 && strcmp(fill, "median") != 0 &&
        !(xl_parse_decimal(fill, (xl_number_marks){'.'}, &number) && fabs(number) <= FLT_MAX))
        return xl_fail_option(self, "fill_missing", "expected mean, median or a number, not '%s'",
                              fill);
    return check_classes(self, arena);
}

static bool says(const json_t *layout, const char *key) {
    return json_is_true(json_object_get(layout, key));
}

// The first table of each input decides what the others must be like.
static xl_status read_table(const csv_dataset *self, const char *path, xl_texts targets,
                            const xl_collector *collector, xl_table *table) {
    const json_t *like = json_object_get(collector->tables, collector->name);
    const bool may_fill = self->fill_missing && !collector->training;
    const xl_table_request request = {
        .path = path,
        .encoding = self->encoding,
        .delimiter = character_of(self->delimiter),
        .marks = {character_of(self->decimal), character_of(self->thousands)},
        .header = self->header,
        .features = self->features,
        .targets = targets,
        .excluded = self->exclude,
        .categorical = self->categorical,
        .has_classes = self->classes.count > 0,
        .allows_missing = like ? says(like, "fills") : may_fill,
        .like = like,
        .allows_ids = self->allows_ids};
    XL_TRY(xl_find_layout(collector->brief, &request, table));
    XL_TRY(xl_read_rows(collector->brief, table));
    if (like)
        return XL_OK;
    json_t *layout = xl_describe_layout(table);
    json_object_set_new(layout, "fills", json_boolean(may_fill));
    json_object_set_new(layout, "ignores_unknown", json_boolean(self->handle_unknown));
    json_object_set_new(collector->tables, collector->name, layout);
    return XL_OK;
}

static xl_piece piece_of(const xl_table *table, int first, int count) {
    return (xl_piece){{{XL_F64, XL_SHAPE(table->rows, count), table->values + first},
                       .stride = table->columns.count * (int64_t)sizeof(double)},
                      table->body.path,
                      .columns = table->columns.items + first};
}

static void set_rules(const csv_dataset *self, const xl_collector *collector, xl_field *input) {
    input->fill = self->fill_missing;
    input->ignores_unknown =
        self->handle_unknown == IGNORE_UNKNOWN ||
        says(json_object_get(collector->tables, collector->name), "ignores_unknown");
}

xl_status xl_collect_new_table(const xl_dataset *dataset, xl_collector *collector, xl_field *input,
                               xl_piece *piece, xl_table *table) {
    const csv_dataset *self = (const csv_dataset *)dataset;
    XL_TRY(read_table(self, piece->path, (xl_texts){0}, collector, table));
    *piece = piece_of(table, 0, table->features);
    set_rules(self, collector, input);
    return XL_OK;
}

void xl_allow_ids(xl_dataset *dataset) {
    ((csv_dataset *)dataset)->allows_ids = true;
}

xl_texts xl_target_columns(const xl_dataset *dataset) {
    return ((const csv_dataset *)dataset)->target;
}

static xl_status collect(const void *dataset, xl_collector *collector, xl_source *source) {
    const csv_dataset *self = dataset;
    xl_table table;
    XL_TRY(xl_blame(read_table(self, self->path, self->target, collector, &table), self, "path"));
    source->count = table.rows;
    xl_field input =
        xl_field_of(collector->arena, collector->name, piece_of(&table, 0, table.features));
    set_rules(self, collector, &input);
    XL_PUSH(collector->arena, source->inputs, input);
    if (self->target.count) {
        xl_piece targets = piece_of(&table, table.features, self->target.count);
        targets.stored.array.shape.rank -= self->target.count == 1;
        targets.classes = targets.columns->values;
        source->targets = xl_field_of(collector->arena, NULL, targets);
        source->targets.classes = self->classes;
    }
    return xl_ask_to_standardize(self, self->standardize, source);
}

const xl_dataset_type xl_csv_dataset = {
    .component = {&xl_dataset_kind, "CSVDataset", .help = "A table of numbers and text",
                  .size = sizeof(csv_dataset), .options = options, .settle = settle},
    .open = xl_open_collected,
    .collect = collect,
};
