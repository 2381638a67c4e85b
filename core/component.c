// Fills a component's state from its config node, by its option table.
#include "core/component.h"

#include <stdarg.h>
#include <string.h>

#include "core/problems.h"
#include "core/registry.h"
#include "core/text.h"
#include "core/yaml_io.h"

const char *xl_join_path(xl_arena *arena, const char *parent, const char *name) {
    return xl_format(arena, "%s%s%s", parent, *parent ? "." : "", name);
}

bool xl_option_given(const void *object, const char *option) {
    const xl_node *value = xl_node_child(((const xl_object *)object)->node, option);
    return value && value->kind != XL_NULL;
}

void xl_set_option_error(const void *object, const char *option, const char *format, ...) {
    const xl_object *self = object;
    va_list arguments;
    va_start(arguments, format);
    char cause[XL_MAX_MESSAGE];
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const xl_node *value = option ? xl_node_child(self->node, option) : NULL;
    xl_arena *arena = xl_arena_new();
    xl_set_error_at((value ? value : self->node)->origin,
                    option ? xl_join_path(arena, self->path, option) : self->path, "%s", cause);
    xl_arena_free(arena);
}

xl_status xl_blame(xl_status status, const void *object, const char *option) {
    if (status != XL_OK)
        xl_set_option_error(object, option, "%s", xl_error_message());
    return status;
}

static xl_status check_key(xl_arena *arena, const xl_object *object, const xl_node *entry) {
    const xl_component *component = object->component;
    xl_suggestion suggestion = {.written = entry->key};
    XL_FOR_OPTIONS (option, component) {
        if (strcmp(option->name, entry->key) == 0)
            return XL_OK;
        xl_consider(&suggestion, option->name);
    }
    if (strcmp(entry->key, "_target_") == 0)
        return XL_OK;
    const char *remedy = xl_format(arena, "see `explaunch help %s`", component->name);
    if (suggestion.nearest)
        remedy = xl_format(arena, "did you mean '%s'?", suggestion.nearest);
    else if (strpbrk(entry->key, ":="))
        remedy = "write `key: value`, with a space after the colon";
    return xl_fail_at(entry->origin, object->path, "%s has no option '%s'; %s", component->name,
                      entry->key, remedy);
}

static xl_status fill_option(xl_arena *arena, xl_object *object, const xl_option *option) {
    const char *path = xl_join_path(arena, object->path, option->name);
    xl_node *value = xl_node_child(object->node, option->name);
    const bool is_null = value && value->kind == XL_NULL;
    if (is_null)
        value = NULL;
    if (!value && option->required)
        return xl_fail_at(object->node->origin, object->path, "%s needs '%s': %s",
                          object->component->name, option->name, option->help);
    if (!value && option->fallback && !(is_null && option->nullable)) {
        XL_TRY(xl_parse_yaml_text(arena, option->fallback, "default", &value));
        value->origin = object->node->origin;
    }
    return option->type->parse(arena, option, value, path, (char *)object + option->offset);
}

// Then the key's own error has said all that there is to say.
static bool is_misspelt(const xl_node *node, const xl_option *option) {
    for (int i = 0; i < node->children.count; i++) {
        xl_suggestion suggestion = {.written = node->children.items[i]->key};
        xl_consider(&suggestion, option->name);
        if (suggestion.nearest)
            return !xl_node_child(node, option->name);
    }
    return false;
}

static xl_status instantiate(xl_arena *arena, const xl_component *component, const xl_node *node,
                             const char *path, xl_object **result) {
    xl_object *object = xl_alloc(arena, component->size);
    *object = (xl_object){component, node, path};
    *result = object;
    xl_status postponed = XL_OK;
    for (int i = 0; i < node->children.count; i++)
        XL_TRY(xl_postpone(check_key(arena, object, node->children.items[i]), &postponed));
    const bool has_unknown_key = postponed != XL_OK;
    XL_FOR_OPTIONS (option, component)
        if (!has_unknown_key || !is_misspelt(node, option))
            XL_TRY(xl_postpone(fill_option(arena, object, option), &postponed));
    XL_TRY(postponed);
    return component->settle ? component->settle(object, arena) : XL_OK;
}

xl_status xl_configure(xl_arena *arena, const xl_kind *kind, const xl_node *node, const char *path,
                       xl_object **object) {
    const xl_node *target = node->kind == XL_MAPPING ? xl_node_child(node, "_target_") : node;
    if (!target || target->kind != XL_SCALAR)
        return xl_fail_at(node->origin, path,
                          "name the %s, alone or as `_target_` in a mapping with its options: %s",
                          kind->name, xl_registered_names(arena, kind));
    const xl_component *component = NULL;
    if (xl_find_component(arena, kind, target->text, &component) != XL_OK)
        return xl_fail_at(target->origin, path, "%s", xl_error_message());
    return instantiate(arena, component, node, path, object);
}

xl_status xl_configure_section(xl_arena *arena, const xl_component *section, const xl_node *node,
                               const char *path, xl_object **object) {
    if (node->kind != XL_MAPPING)
        return xl_fail_at(node->origin, path,
                          "expected `key: value` settings; see `explaunch help %s`", section->name);
    const xl_node *target = xl_node_child(node, "_target_");
    if (target && (target->kind != XL_SCALAR || !xl_names_component(target->text, section)))
        return xl_fail_at(target->origin, path, "`_target_` can only be %s here", section->name);
    return instantiate(arena, section, node, path, object);
}
