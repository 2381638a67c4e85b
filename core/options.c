// Parses and describes each type of option. The table decides a scalar's type, not its spelling.
#include "core/options.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/describe.h"
#include "core/problems.h"

static xl_status fail_expected(const xl_node *node, const char *path, const char *expected) {
    static const char *const kinds[] = {"nothing", "", "a list", "a mapping"};
    if (node->kind == XL_SCALAR)
        return xl_fail_at(node->origin, path, "expected %s, not '%.200s'", expected,
                          node->disclosed ? node->disclosed : node->text);
    return xl_fail_at(node->origin, path, "expected %s, not %s", expected, kinds[node->kind]);
}

// The index of the entry of `words` that the scalar names, in any letter case, or -1.
static int find_word(const char *const *words, const xl_node *node) {
    for (int i = 0; words && words[i] && node->kind == XL_SCALAR; i++)
        for (const char *word = words[i]; *word; word += strspn(word, " ")) {
            const size_t length = strcspn(word, " ");
            if (strlen(node->text) == length && strncasecmp(word, node->text, length) == 0)
                return i;
            word += length;
        }
    return -1;
}

const char *xl_word_list(xl_arena *arena, const xl_option *option) {
    const char *list = "";
    for (const char *const *word = option->words; *word; word++)
        list =
            xl_format(arena, "%s%s%.*s", list, *list ? ", " : "", (int)strcspn(*word, " "), *word);
    return list;
}

static xl_status parse_flag(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field) {
    const int index = node ? find_word(XL_WORDS("false no off 0", "true yes on 1"), node) : 0;
    *(bool *)field = index == 1;
    return index < 0 ? fail_expected(node, path, "true or false") : XL_OK;
}

static json_t *describe_flag(const xl_option *option, const void *field) {
    return json_boolean(*(const bool *)field);
}

static xl_status parse_choice(xl_arena *arena, const xl_option *option, const xl_node *node,
                              const char *path, void *field) {
    *(int *)field = node ? find_word(option->words, node) : -1;
    if (node && *(int *)field < 0)
        return fail_expected(node, path,
                             xl_format(arena, "one of %s", xl_word_list(arena, option)));
    return XL_OK;
}

static json_t *describe_choice(const xl_option *option, const void *field) {
    const int index = *(const int *)field;
    return index < 0 ? json_null()
                     : json_stringn(option->words[index], strcspn(option->words[index], " "));
}

static bool in_range(const char *range, long double value) {
    char *end = NULL;
    const double low = strtod(range + 1, &end);
    const double high = strtod(end + 1, &end);
    return (range[0] == '[' ? value >= low : value > low) &&
           (*end == ']' ? value <= high : value < high);
}

// Decimal only, with optional underscores between digits as in 60_000.
static const char *decimal_text(xl_arena *arena, const xl_node *node) {
    if (node->kind != XL_SCALAR || node->text[strspn(node->text, "0123456789+-._eE")] != '\0')
        return "";
    char *digits = xl_alloc(arena, strlen(node->text) + 1);
    char *end = digits;
    for (const char *at = node->text; *at; at++)
        if (*at != '_' || at == node->text || !isdigit(at[-1]) || !isdigit(at[1]))
            *end++ = *at;
    return digits;
}

// A long double holds every 64-bit integer, so 1e5 and a 63-bit seed both come through exactly.
static xl_status read_number(xl_arena *arena, const xl_option *option, const xl_node *node,
                             const char *path, bool whole, long double *value) {
    const char *text = decimal_text(arena, node);
    char *end = NULL;
    *value = whole ? strtold(text, &end) : strtod(text, &end);
    if (end == text || *end || !isfinite(*value) ||
        (whole && (*value != floorl(*value) || fabsl(*value) > INT64_MAX)))
        return fail_expected(node, path, whole ? "a whole number" : "a number");
    if (option->range && !in_range(option->range, *value))
        return xl_fail_at(node->origin, path, "%s is out of range: choose a value in %s",
                          node->disclosed ? node->disclosed : node->text, option->range);
    return XL_OK;
}

static xl_status parse_integer(xl_arena *arena, const xl_option *option, const xl_node *node,
                               const char *path, void *field) {
    long double value = XL_UNSET;
    if (node)
        XL_TRY(read_number(arena, option, node, path, true, &value));
    *(int64_t *)field = (int64_t)value;
    return XL_OK;
}

static json_t *describe_integer(const xl_option *option, const void *field) {
    const int64_t value = *(const int64_t *)field;
    return value == XL_UNSET ? json_null() : json_integer(value);
}

static xl_status parse_number(xl_arena *arena, const xl_option *option, const xl_node *node,
                              const char *path, void *field) {
    long double value = NAN;
    if (node)
        XL_TRY(read_number(arena, option, node, path, false, &value));
    *(double *)field = (double)value;
    return XL_OK;
}

static json_t *describe_number(const xl_option *option, const void *field) {
    const double value = *(const double *)field;
    return isnan(value) ? json_null() : json_real(value);
}

static xl_status parse_text(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field) {
    if (node && (node->kind != XL_SCALAR || !*node->text))
        return fail_expected(node, path, "some text");
    *(const char **)field = node ? node->text : NULL;
    return XL_OK;
}

static xl_status parse_path(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field) {
    XL_TRY(parse_text(arena, option, node, path, field));
    const char **text = field;
    const char *home = getenv("HOME");
    if (node && home && strncmp(*text, "~/", 2) == 0)
        *text = xl_format(arena, "%s%s", home, *text + 1);
    if (node)
        *text = xl_absolute_path(arena, *text);
    return XL_OK;
}

static json_t *describe_text(const xl_option *option, const void *field) {
    const char *text = *(const char *const *)field;
    return text ? json_string_nocheck(text) : json_null();
}

static xl_status parse_object(xl_arena *arena, const xl_option *option, const xl_node *node,
                              const char *path, void *field) {
    if (!node)
        return XL_OK;
    return option->section ? xl_configure_section(arena, option->section, node, path, field)
                           : xl_configure(arena, option->kind, node, path, field);
}

static json_t *describe_object(const xl_option *option, const void *field) {
    const xl_object *object = *(const xl_object *const *)field;
    return object ? xl_describe(object) : json_null();
}

// Anything but a sequence stands for a list of that one value.
static xl_status parse_list(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, const xl_option_type *item_type, size_t item_bytes,
                            void **items, int *count) {
    if (!node)
        return XL_OK;
    const bool listed = node->kind == XL_SEQUENCE;
    *count = listed ? node->children.count : (option->length ? option->length : 1);
    if (option->length && *count != option->length)
        return xl_fail_at(node->origin, path, "expected %d values, not %d", option->length, *count);
    if (option->required && *count == 0)
        return xl_fail_at(node->origin, path, "the list is empty: %s", option->help);
    *items = xl_alloc(arena, item_bytes * (size_t)*count);
    xl_status postponed = XL_OK;
    for (int i = 0; i < *count; i++)
        XL_TRY(xl_postpone(item_type->parse(arena, option, listed ? node->children.items[i] : node,
                                            listed ? xl_format(arena, "%s.%d", path, i) : path,
                                            (char *)*items + item_bytes * (size_t)i),
                           &postponed));
    return postponed;
}

static json_t *describe_list(const xl_option *option, const xl_option_type *item_type,
                             size_t item_bytes, const void *items, int count) {
    json_t *list = count ? json_array() : json_null();
    for (int i = 0; i < count; i++)
        json_array_append_new(
            list, item_type->describe(option, (const char *)items + item_bytes * (size_t)i));
    return list;
}

#define PARSE_LIST(list, item_type)                                            \
    parse_list(arena, option, node, path, &(item_type), sizeof *(list)->items, \
               (void **)&(list)->items, &(list)->count)
#define DESCRIBE_LIST(list, item_type) \
    describe_list(option, &(item_type), sizeof *(list)->items, (list)->items, (list)->count)

static xl_status parse_integers(xl_arena *arena, const xl_option *option, const xl_node *node,
                                const char *path, void *field) {
    xl_integers *list = field;
    const int word = node ? find_word(option->words, node) : -1;
    if (word < 0)
        return PARSE_LIST(list, xl_integer_option);
    list->word = option->words[word];
    return XL_OK;
}

static json_t *describe_integers(const xl_option *option, const void *field) {
    const xl_integers *list = field;
    return list->word ? json_string(list->word) : DESCRIBE_LIST(list, xl_integer_option);
}

static xl_status parse_numbers(xl_arena *arena, const xl_option *option, const xl_node *node,
                               const char *path, void *field) {
    if (node && option->length && node->kind != XL_SEQUENCE)
        return fail_expected(node, path, xl_format(arena, "a list of %d numbers", option->length));
    return PARSE_LIST((xl_numbers *)field, xl_number_option);
}

static json_t *describe_numbers(const xl_option *option, const void *field) {
    return DESCRIBE_LIST((const xl_numbers *)field, xl_number_option);
}

static xl_status parse_texts(xl_arena *arena, const xl_option *option, const xl_node *node,
                             const char *path, void *field) {
    return PARSE_LIST((xl_texts *)field, xl_text_option);
}

static json_t *describe_texts(const xl_option *option, const void *field) {
    return DESCRIBE_LIST((const xl_texts *)field, xl_text_option);
}

static xl_status parse_objects(xl_arena *arena, const xl_option *option, const xl_node *node,
                               const char *path, void *field) {
    return PARSE_LIST((xl_objects *)field, xl_object_option);
}

static json_t *describe_objects(const xl_option *option, const void *field) {
    return DESCRIBE_LIST((const xl_objects *)field, xl_object_option);
}

static xl_status identify_object(xl_arena *arena, const void *field, const char *path,
                                 json_t *identity) {
    const xl_object *object = *(const xl_object *const *)field;
    return object ? xl_collect_identity(arena, object, path, identity) : XL_OK;
}

static xl_status identify_objects(xl_arena *arena, const void *field, const char *path,
                                  json_t *identity) {
    const xl_objects *objects = field;
    for (int i = 0; i < objects->count; i++)
        XL_TRY(xl_collect_identity(arena, objects->items[i], xl_format(arena, "%s.%d", path, i),
                                   identity));
    return XL_OK;
}

const xl_option_type xl_flag_option = {"flag", parse_flag, describe_flag};
const xl_option_type xl_choice_option = {"choice", parse_choice, describe_choice};
const xl_option_type xl_integer_option = {"integer", parse_integer, describe_integer};
const xl_option_type xl_number_option = {"number", parse_number, describe_number};
const xl_option_type xl_text_option = {"text", parse_text, describe_text};
const xl_option_type xl_path_option = {"path", parse_path, describe_text};
const xl_option_type xl_object_option = {"component", parse_object, describe_object,
                                         identify_object};
const xl_option_type xl_integers_option = {"integers", parse_integers, describe_integers};
const xl_option_type xl_numbers_option = {"numbers", parse_numbers, describe_numbers};
const xl_option_type xl_texts_option = {"texts", parse_texts, describe_texts};
const xl_option_type xl_objects_option = {"components", parse_objects, describe_objects,
                                          identify_objects};
