// Reads configured components back as typed values.
#pragma once

#include "core/component.h"

// Every option with its value, nested as in a config. The caller owns the reference.
json_t *xl_describe(const xl_object *object);
// A config tree without a schema: a scalar that JSON reads as a number or a flag is one. The caller
// owns the reference.
json_t *xl_node_json(const xl_node *node);
// Adds the leaves of `value` to `flat` under dotted keys. A list of numbers is one leaf.
void xl_flatten(xl_arena *arena, const char *path, json_t *value, json_t *flat);
// Adds, under dotted keys, the settings that change the result and differ from their defaults. So
// an option added in a later version leaves the identity of existing runs alone.
xl_status xl_collect_identity(xl_arena *arena, const xl_object *object, const char *path,
                              json_t *identity);
