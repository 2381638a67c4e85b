// Parses and describes mappings from labels to components.
#include "core/labelled.h"

#include <string.h>

#include "core/describe.h"

// `label` is NULL for the component's name.
static xl_status add(xl_arena *arena, const xl_option *option, const xl_node *node,
                     const char *path, const char *label, xl_labelled_objects *list) {
    if (node->kind == XL_NULL)
        return XL_OK;
    xl_object *object = NULL;
    XL_TRY(xl_configure(arena, option->kind, node, path, &object));
    label = label ? label : object->component->name;
    if (strchr(label, '/') || label[strspn(label, ".")] == '\0')
        return xl_fail_at(node->origin, path, "'%s' cannot name a folder: choose another label",
                          label);
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i].label, label) == 0)
            return xl_fail_at(node->origin, path,
                              "there is a second %s: write a mapping, with a label for each",
                              label);
    XL_PUSH(arena, *list, {label, object});
    return XL_OK;
}

xl_status xl_parse_labelled(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field) {
    if (!node)
        return XL_OK;
    if (node->kind == XL_SCALAR || xl_node_child(node, "_target_"))
        return add(arena, option, node, path, NULL, field);
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *entry = node->children.items[i];
        const char *label = node->kind == XL_MAPPING ? entry->key : NULL;
        const char *place = label ? label : xl_format(arena, "%d", i);
        XL_TRY(add(arena, option, entry, xl_join_path(arena, path, place), label, field));
    }
    return XL_OK;
}

json_t *xl_describe_labelled(const xl_option *option, const void *field) {
    const xl_labelled_objects *list = field;
    json_t *mapping = list->count ? json_object() : json_null();
    for (int i = 0; i < list->count; i++)
        json_object_set_new(mapping, list->items[i].label, xl_describe(list->items[i].object));
    return mapping;
}
