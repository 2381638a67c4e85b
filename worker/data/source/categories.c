// Numbers the texts of classes and categories. The order is that of their bytes, so it does not
// depend on the order of the rows.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "worker/data/source/fitting.h"

enum { CLASSES = -1 };

static xl_texts texts_of(const xl_piece *piece, int column) {
    return column == CLASSES ? piece->classes : piece->columns[column].values;
}

static xl_texts sorted_union(xl_arena *arena, const xl_field *field, int column) {
    json_t *seen = json_object();
    xl_texts all = {0};
    for (int piece = 0; piece < field->pieces.count; piece++) {
        const xl_texts own = texts_of(&field->pieces.items[piece], column);
        for (int i = 0; i < own.count; i++) {
            if (!json_object_get(seen, own.items[i]))
                XL_PUSH(arena, all, xl_format(arena, "%s", own.items[i]));
            json_object_set_new_nocheck(seen, own.items[i], json_null());
        }
    }
    json_decref(seen);
    xl_sort_texts(all.items, all.count);
    return all;
}

// The place of each of `own` among `known`, or -1.
static int *find_places(xl_arena *arena, xl_texts own, xl_texts known) {
    json_t *index = json_object();
    for (int i = 0; i < known.count; i++)
        json_object_set_new_nocheck(index, known.items[i], json_integer(i));
    int *places = XL_NEW_ARRAY(arena, int, own.count);
    for (int i = 0; i < own.count; i++) {
        const json_t *place = json_object_get(index, own.items[i]);
        places[i] = place ? (int)json_integer_value(place) : -1;
    }
    json_decref(index);
    return places;
}

static xl_status fail_unknown(xl_arena *arena, const xl_piece *piece, int column, int code,
                              xl_texts known, const char *cause) {
    const char *text = texts_of(piece, column).items[code];
    xl_suggestion suggestion = {.written = text};
    for (int i = 0; i < known.count; i++)
        xl_consider(&suggestion, known.items[i]);
    const char *message = xl_format(
        arena, "'%.60s' %s%s", text, cause,
        suggestion.nearest ? xl_format(arena, "; the nearest is '%s'", suggestion.nearest) : "");
    if (!piece->columns)
        return xl_fail(XL_BAD_INPUT, "%s: %s", piece->path, message);
    const xl_table_column *where = &piece->columns[column == CLASSES ? 0 : column];
    return xl_fail_cell(piece->path, where->lines.items[code], where->place, where->name, "%s",
                        message);
}

static bool same_texts(xl_texts a, xl_texts b) {
    for (int i = 0; i < a.count && a.count == b.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0)
            return false;
    return a.count == b.count;
}

// A dataset's own order stays where all that name their classes agree on it.
static xl_status choose_classes(xl_arena *arena, const xl_field *field, xl_texts *classes) {
    const xl_piece *unnamed = NULL;
    bool agree = true;
    for (int i = 0; i < field->pieces.count; i++) {
        const xl_piece *piece = &field->pieces.items[i];
        if (!piece->classes.count) {
            unnamed = piece;
            continue;
        }
        if (!classes->count)
            *classes = piece->classes;
        agree &= !piece->columns && same_texts(*classes, piece->classes);
    }
    if (agree)
        return XL_OK;
    *classes = sorted_union(arena, field, CLASSES);
    if (unnamed)
        return xl_fail(XL_BAD_INPUT,
                       "%s numbers its classes, but the other data names them: state the names in "
                       "the order of those numbers, as a CSVDataset's `classes`",
                       unnamed->path);
    return XL_OK;
}

xl_status xl_map_classes(xl_arena *arena, const xl_samples *training, xl_decoder *targets) {
    const xl_field *field = targets->field;
    const bool follows = training && training->classes.count;
    targets->classes = follows ? training->classes : field->classes;
    const bool fixed = targets->classes.count;
    if (!fixed)
        XL_TRY(choose_classes(arena, field, &targets->classes));
    int **labels = XL_NEW_ARRAY(arena, int *, field->pieces.count);
    for (int i = 0; i < field->pieces.count; i++) {
        const xl_piece *piece = &field->pieces.items[i];
        if (piece->classes.count && piece->columns && training && !fixed)
            return xl_fail(XL_BAD_INPUT,
                           "%s names its classes, but the training data numbers them: state the "
                           "names in that order, as `classes`",
                           piece->path);
        if (!piece->classes.count || same_texts(piece->classes, targets->classes))
            continue;
        labels[i] = find_places(arena, piece->classes, targets->classes);
        for (int code = 0; code < piece->classes.count; code++)
            if (labels[i][code] < 0)
                return fail_unknown(arena, piece, CLASSES, code, targets->classes,
                                    follows ? "is not a class of the training data: correct it, "
                                              "or add it there"
                                            : "is not among the `classes`: correct it, or add it");
        targets->labels = labels;
        targets->dtype = XL_F64;
    }
    return XL_OK;
}

// Hoare's selection: puts the value of that rank in its sorted place, with none larger before it.
static double select_rank(double *values, int64_t count, int64_t rank) {
    for (int64_t low = 0, high = count - 1; low < high;) {
        const double pivot = values[low + (high - low) * 5 / 8];
        int64_t left = low;
        int64_t right = high;
        while (left <= right) {
            for (; values[left] < pivot; left++) {
            }
            for (; values[right] > pivot; right--) {
            }
            if (left <= right) {
                const double kept = values[left];
                values[left++] = values[right];
                values[right--] = kept;
            }
        }
        if (right < rank)
            low = left;
        if (rank < left)
            high = right;
    }
    return values[rank];
}

// NaN if the column has no number. `present` has room for the training samples.
static double find_fill(const xl_decoder *input, int column, xl_selection training,
                        double *present) {
    const char *rule = input->field->fill;
    if (strcmp(rule, "mean") != 0 && strcmp(rule, "median") != 0)
        return strtod(rule, NULL);
    int64_t count = 0;
    double sum = 0;
    for (int64_t i = 0; i < training.count; i++) {
        const xl_place place = xl_locate(input, xl_selected(training, i));
        const xl_stored_array *table = &input->field->pieces.items[place.piece].stored;
        const char *row = (const char *)table->array.data + place.row * table->stride;
        present[count] = ((const double *)row)[column];
        sum += isnan(present[count]) ? 0 : present[count++];
    }
    if (count == 0 || strcmp(rule, "mean") == 0)
        return count ? sum / (double)count : NAN;
    const double upper = select_rank(present, count, count / 2);
    return count % 2 ? upper : (select_rank(present, count / 2, count / 2 - 1) + upper) / 2;
}

static xl_status check_all_tables(const xl_field *field) {
    for (int i = 1; i < field->pieces.count; i++)
        if (!field->pieces.items[i].columns != !field->pieces.items[0].columns)
            return xl_fail(XL_BAD_INPUT,
                           "only one of %s and %s is a CSV file: save both in one format",
                           field->pieces.items[0].path, field->pieces.items[i].path);
    return XL_OK;
}

xl_status xl_fit_columns(xl_arena *arena, const xl_decoder *input, xl_selection training,
                         json_t *record) {
    const xl_field *field = input->field;
    const xl_piece *first = &field->pieces.items[0];
    XL_TRY(check_all_tables(field));
    if (!first->columns)
        return XL_OK;
    double *present = NULL;
    if (field->fill)
        XL_TRY(xl_allocate_pages(arena, training.count * sizeof *present, first->path,
                                 (void **)&present));
    json_t *columns = json_array();
    json_object_set_new(record, "columns", columns);
    for (int i = 0; i < input->shape.size[0]; i++) {
        json_t *column = json_object();
        json_array_append_new(columns, column);
        if (first->columns[i].is_text) {
            const xl_texts all = sorted_union(arena, field, i);
            json_object_set_new(column, "categories", json_array());
            for (int j = 0; j < all.count; j++)
                json_array_append_new(json_object_get(column, "categories"),
                                      json_string(all.items[j]));
        } else if (present &&
                   json_object_set_new(column, "fill",
                                       json_real(find_fill(input, i, training, present)))) {
            return xl_fail(XL_BAD_INPUT,
                           "the column %s of %s has no number in the training data: leave it out",
                           first->columns[i].name, first->path);
        }
    }
    return XL_OK;
}

static xl_status map_categories(xl_arena *arena, const json_t *listed, int column,
                                xl_decoder *input) {
    xl_texts known = {0};
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const char *text = json_string_value(json_array_get(listed, i));
        XL_PUSH(arena, known, text ? text : "");
    }
    for (int i = 0; i < input->field->pieces.count; i++) {
        const xl_piece *piece = &input->field->pieces.items[i];
        if (!piece->columns)
            continue;
        const xl_texts own = piece->columns[column].values;
        int *places = input->categories[i][column] = find_places(arena, own, known);
        for (int code = 0; code < own.count && !input->field->ignores_unknown; code++)
            if (places[code] < 0)
                return fail_unknown(arena, piece, column, code, known,
                                    "is not a category of the training data: correct it, or set "
                                    "`handle_unknown: ignore` there");
    }
    return XL_OK;
}

static xl_status check_columns(const xl_piece *piece, const json_t *columns, int64_t width) {
    const xl_shape shape = xl_sample_shape(piece->stored.array.shape);
    const int64_t count = piece->columns ? (int64_t)json_array_size(columns) : width;
    bool fits = xl_same_shape(shape, XL_SHAPE(count));
    for (int i = 0; fits && piece->columns && i < count; i++)
        fits = piece->columns[i].is_text ==
               (json_array_size(json_object_get(json_array_get(columns, i), "categories")) > 0);
    if (fits)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT,
                   "%s has samples of shape %s, but the training table's columns come to %" PRId64
                   " features: give a CSV file with the same columns",
                   piece->path, xl_shape_text(shape).text, width);
}

// Where the training data was no table, there is nothing by which to number a text.
static xl_status check_numeric(const xl_field *field) {
    for (int i = 0; i < field->pieces.count; i++) {
        const xl_piece *piece = &field->pieces.items[i];
        for (int j = 0; piece->columns && j < piece->stored.array.shape.size[1]; j++)
            if (piece->columns[j].is_text)
                return xl_fail(XL_BAD_INPUT,
                               "the column %s of %s holds text, but the training data is no CSV "
                               "file: give numbers",
                               piece->columns[j].name, piece->path);
    }
    return XL_OK;
}

xl_status xl_apply_columns(xl_arena *arena, const json_t *record, xl_decoder *input) {
    const xl_field *field = input->field;
    const json_t *columns = json_object_get(record, "columns");
    input->columns = (int)json_array_size(columns);
    if (!input->columns)
        return check_numeric(field);
    input->slots = XL_NEW_ARRAY(arena, xl_column_slot, input->columns);
    int64_t width = 0;
    for (int i = 0; i < input->columns; i++) {
        const json_t *column = json_array_get(columns, i);
        const int count = (int)json_array_size(json_object_get(column, "categories"));
        input->slots[i] =
            (xl_column_slot){width, count, json_number_value(json_object_get(column, "fill"))};
        width += count ? count : 1;
    }
    input->shape = XL_SHAPE(width);
    input->categories = XL_NEW_ARRAY(arena, int **, field->pieces.count);
    for (int i = 0; i < field->pieces.count; i++) {
        XL_TRY(check_columns(&field->pieces.items[i], columns, width));
        input->categories[i] = XL_NEW_ARRAY(arena, int *, input->columns);
    }
    for (int i = 0; i < input->columns; i++)
        if (input->slots[i].categories)
            XL_TRY(map_categories(arena, json_object_get(json_array_get(columns, i), "categories"),
                                  i, input));
    return XL_OK;
}
