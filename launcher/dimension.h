// One open hyperparameter: choice(a, b), range(a, b), uniform(a, b) or loguniform(a, b).
#pragma once

#include "core/node.h"

typedef enum { XL_CHOICE_OF, XL_RANGE_OF, XL_UNIFORM, XL_LOG_UNIFORM } xl_dimension_kind;

typedef struct {
    const char *path, *text; // the key, and the value as written
    xl_origin origin;
    xl_dimension_kind kind;
    int64_t count; // of its values; 0 if it is continuous
    const xl_node *options;
    double low, high, step;
} xl_dimension;

bool xl_is_open(const xl_node *node);
xl_status xl_read_dimension(xl_arena *arena, const xl_node *node, const char *path,
                            xl_dimension *dimension);
// Value number `index`; the lower end of a continuous dimension.
const xl_node *xl_dimension_value(xl_arena *arena, const xl_dimension *dimension, int64_t index);
// The value that far along the dimension, for `fraction` in [0, 1).
const xl_node *xl_dimension_draw(xl_arena *arena, const xl_dimension *dimension, double fraction);
