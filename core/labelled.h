// An option that maps labels to components, as `callbacks` and `logger` do.
#pragma once

#include "core/options.h"

typedef struct {
    const char *label;
    xl_object *object;
} xl_labelled;
typedef XL_LIST(xl_labelled) xl_labelled_objects;

// A null entry is skipped. A list, or one component alone, takes the components' names as labels.
xl_status xl_parse_labelled(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field);
json_t *xl_describe_labelled(const xl_option *option, const void *field);
