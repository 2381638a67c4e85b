// Parses, describes and reads lists of indices and of weights.
#include "worker/data/number_list.h"

#include <inttypes.h>
#include <math.h>

#include "core/describe.h"
#include "core/memory.h"
#include "core/numbers.h"
#include "worker/data/array_files.h"

typedef struct {
    xl_object object;
    int64_t start, stop, step;
} span;

static const xl_option span_options[] = {
    XL_INTEGER(span, start, "The first number", .range = "[0, 1e15]", .fallback = "0"),
    XL_INTEGER(span, stop, "The number before which to stop", .range = "[0, 1e15]",
               .required = true),
    XL_INTEGER(span, step, "From each to the next", .range = "[1, 1e15]", .fallback = "1"),
    {0},
};

const xl_component xl_range_section = {.name = "range",
                                       .help = "Evenly spaced `indices`, as from Python's range",
                                       .size = sizeof(span),
                                       .options = span_options};

static xl_status parse(xl_arena *arena, const xl_option *option, const xl_node *node,
                       const char *path, void *field) {
    xl_number_list *self = field;
    if (!node || node->kind == XL_SEQUENCE)
        return xl_numbers_option.parse(arena, option, node, path, &self->listed);
    if (node->kind == XL_MAPPING)
        return xl_configure_section(arena, &xl_range_section, node, path,
                                    (xl_object **)&self->span);
    if (option->words && strcmp(node->text, option->words[0]) == 0) {
        self->word = option->words[0];
        return XL_OK;
    }
    if (!strstr(node->text, ".npy") && !xl_is_array_archive(node->text))
        return xl_fail_at(node->origin, path, "cannot be '%.200s'. %s", node->text, option->help);
    return xl_path_option.parse(arena, option, node, path, &self->path);
}

static json_t *describe(const xl_option *option, const void *field) {
    const xl_number_list *self = field;
    if (self->path || self->word)
        return xl_text_option.describe(option, self->path ? &self->path : &self->word);
    return self->span ? xl_describe(self->span) : xl_numbers_option.describe(option, &self->listed);
}

static xl_status identify(xl_arena *arena, const void *field, const char *path, json_t *identity) {
    const xl_number_list *self = field;
    if (!self->path) {
        json_object_set_new(identity, path, describe(NULL, self));
        return XL_OK;
    }
    xl_arena *brief = xl_arena_new();
    xl_array values;
    const xl_status status = xl_read_number_list(brief, self, 0, &values);
    if (status == XL_OK)
        json_object_set_new(identity, path,
                            json_sprintf("%016" PRIx64, xl_array_fingerprint(&values, 0)));
    xl_arena_free(brief);
    return status;
}

const xl_option_type xl_number_list_option = {"numbers, or path", parse, describe, identify};

static xl_status expand(xl_arena *arena, const span *range, int64_t samples, xl_array *values) {
    const int64_t count = xl_max(xl_divide_up(range->stop - range->start, range->step), 0);
    if (count > samples)
        return xl_fail(XL_BAD_INPUT,
                       "the range has %s numbers, but the dataset's samples are 0 to %" PRId64
                       ": lower `stop`",
                       xl_count_text(count).text, samples - 1);
    int64_t *numbers = NULL;
    XL_TRY(xl_allocate_pages(arena, count * sizeof *numbers, "the range", (void **)&numbers));
    for (int64_t i = 0; i < count; i++)
        numbers[i] = range->start + i * range->step;
    *values = (xl_array){XL_I64, XL_SHAPE(count), numbers};
    return XL_OK;
}

xl_status xl_read_number_list(xl_arena *arena, const xl_number_list *list, int64_t samples,
                              xl_array *values) {
    *values = (xl_array){XL_F64, XL_SHAPE(list->listed.count), list->listed.items};
    if (list->span)
        return expand(arena, (const span *)list->span, samples, values);
    if (!list->path)
        return XL_OK;
    xl_stored_array stored;
    XL_TRY(xl_open_array(arena, list->path, "indices", &stored));
    if (stored.array.shape.rank != 1)
        return xl_fail(XL_BAD_INPUT, "%s has shape %s: save one row of numbers", list->path,
                       xl_shape_text(stored.array.shape).text);
    return xl_make_plain(arena, &stored, list->path, values);
}

xl_status xl_read_indices(xl_arena *arena, const xl_number_list *list, int64_t samples,
                          int64_t *count, int64_t **indices) {
    xl_array values;
    XL_TRY(xl_read_number_list(arena, list, samples, &values));
    *count = values.shape.size[0];
    if (*count == 0)
        return xl_fail(XL_BAD_INPUT, "chooses no sample: give at least one");
    if (values.dtype == XL_BOOL)
        return xl_fail(XL_BAD_INPUT, "%s is a mask: save numpy.flatnonzero of it", list->path);
    XL_TRY(xl_allocate_pages(arena, *count * sizeof **indices, "the indices", (void **)indices));
    for (int64_t i = 0; i < *count; i++) {
        const double index = xl_array_value(&values, i);
        if (!(index >= 0 && index < (double)samples && index == floor(index)))
            return xl_fail(XL_BAD_INPUT,
                           "entry %" PRId64 " is %s, but the dataset's samples are 0 to %" PRId64,
                           i, xl_number_text(index).text, samples - 1);
        (*indices)[i] = (int64_t)index;
    }
    return XL_OK;
}
