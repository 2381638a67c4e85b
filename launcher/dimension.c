// Reads a search expression, whose arguments are a YAML list, and gives its values as text.
#include "launcher/dimension.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/options.h"
#include "core/text.h"
#include "core/yaml_hint.h"
#include "core/yaml_io.h"

#define MAX_RANGE 1e15

// A column may well be called range(km), so one word in the brackets stays text.
bool xl_is_open(const xl_node *node) {
    if (node->kind != XL_SCALAR || !xl_starts_search(node->text))
        return false;
    const char *arguments = strchr(node->text, '(') + 1;
    return strchr(arguments, ',') || strchr("0123456789)", *arguments);
}

static xl_status fail(const xl_dimension *self, const char *remedy) {
    return xl_fail_at(self->origin, self->path, "%.200s: %s", self->text, remedy);
}

static xl_status read_range(xl_dimension *self, xl_numbers numbers) {
    if (numbers.count < 1 || numbers.count > 3)
        return fail(self, "write range(START, STOP) or range(START, STOP, STEP)");
    self->low = numbers.count > 1 ? numbers.items[0] : 0;
    self->high = numbers.items[numbers.count > 1];
    self->step = numbers.count > 2 ? numbers.items[2] : 1;
    // In binary, the steps of range(0.1, 0.4, 0.1) come to a little over 3.
    const double count = ceil((self->high - self->low) / self->step * (1 - 1e-15) - 1e-9);
    if (!(count >= 1 && count <= MAX_RANGE))
        return fail(self, "has no values, or no end; it stops before its second number");
    if (count == 1 && numbers.count == 2 && self->high != floor(self->high))
        return fail(self, "goes in steps of 1: add a step, or use uniform");
    self->count = (int64_t)count;
    return XL_OK;
}

static xl_status read_interval(xl_dimension *self, xl_numbers numbers) {
    if (numbers.count != 2 || numbers.items[0] >= numbers.items[1])
        return fail(self, "give two numbers, the lower one first");
    self->low = numbers.items[0];
    self->high = numbers.items[1];
    if (self->kind == XL_LOG_UNIFORM && self->low <= 0)
        return fail(self, "give the bounds themselves, above 0, as in loguniform(1e-4, 1e-2)");
    return XL_OK;
}

static void move_origin(xl_node *node, xl_origin origin) {
    node->origin = origin;
    for (int i = 0; i < node->children.count; i++)
        move_origin(node->children.items[i], origin);
}

xl_status xl_read_dimension(xl_arena *arena, const xl_node *node, const char *path,
                            xl_dimension *dimension) {
    *dimension = (xl_dimension){path, node->text, node->origin};
    dimension->kind = (xl_dimension_kind)(xl_starts_search(node->text) - 1);
    const char *arguments = strchr(node->text, '(') + 1;
    const int length = (int)strlen(arguments) - 1;
    if (length < 0 || arguments[length] != ')')
        return fail(dimension, "must end with )");
    xl_node *list = NULL;
    if (xl_parse_yaml_text(arena, xl_format(arena, "[%.*s]", length, arguments), "its arguments",
                           &list) != XL_OK)
        return fail(dimension, xl_error_message());
    move_origin(list, node->origin);
    if (dimension->kind == XL_CHOICE_OF) {
        dimension->options = list;
        dimension->count = list->children.count;
        return dimension->count ? XL_OK : fail(dimension, "give the values to choose from");
    }
    xl_numbers numbers = {0};
    XL_TRY(xl_numbers_option.parse(arena, &(xl_option){0}, list,
                                   xl_format(arena, "%s: argument", path), &numbers));
    return dimension->kind == XL_RANGE_OF ? read_range(dimension, numbers)
                                          : read_interval(dimension, numbers);
}

static const xl_node *number_node(xl_arena *arena, const xl_dimension *self, double value) {
    return xl_node_scalar(arena, xl_format(arena, "%s", xl_number_text(value).text), self->origin);
}

// Keeps five digits of `unit`, so that values are short enough to read and to type again.
static double rounded(xl_arena *arena, double value, double unit) {
    const int decimals = (int)fmax(0, 5 - ceil(log10(unit)));
    return strtod(xl_format(arena, "%.*f", decimals, value), NULL) + 0.0; // not -0
}

const xl_node *xl_dimension_value(xl_arena *arena, const xl_dimension *dimension, int64_t index) {
    if (dimension->options)
        return dimension->options->children.items[index];
    const double value = dimension->low + (double)index * dimension->step;
    return number_node(arena, dimension,
                       index ? rounded(arena, value, fabs(dimension->step) * 1e-6) : value);
}

const xl_node *xl_dimension_draw(xl_arena *arena, const xl_dimension *dimension, double fraction) {
    if (dimension->count)
        return xl_dimension_value(arena, dimension, (int64_t)(fraction * (double)dimension->count));
    const double low = dimension->low;
    const double high = dimension->high;
    const bool linear = dimension->kind == XL_UNIFORM;
    const double exact = linear ? low + fraction * (high - low) : low * pow(high / low, fraction);
    const double value = rounded(arena, exact, linear ? high - low : fmin(exact, high - low));
    return number_node(arena, dimension, value >= low && value < high ? value : exact);
}
