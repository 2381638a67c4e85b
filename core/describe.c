// Walks option tables to produce the resolved config, the hyperparameters and a run's identity.
#include "core/describe.h"

#include "core/yaml_io.h"

static const void *field_of(const xl_object *object, const xl_option *option) {
    return (const char *)object + option->offset;
}

json_t *xl_describe(const xl_object *object) {
    json_t *settings = json_object();
    if (object->component->kind)
        json_object_set_new(settings, "_target_", json_string(object->component->name));
    XL_FOR_OPTIONS (option, object->component)
        json_object_set_new(settings, option->name,
                            option->type->describe(option, field_of(object, option)));
    return settings;
}

json_t *xl_node_json(const xl_node *node) {
    if (node->kind == XL_NULL)
        return json_null();
    if (node->kind == XL_SCALAR) {
        json_t *value = json_loads(node->text, JSON_DECODE_ANY, NULL);
        if (json_is_number(value) || json_is_boolean(value))
            return value;
        json_decref(value);
        return json_string_nocheck(node->text);
    }
    json_t *values = node->kind == XL_MAPPING ? json_object() : json_array();
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        if (node->kind == XL_MAPPING)
            json_object_set_new_nocheck(values, child->key, xl_node_json(child));
        else
            json_array_append_new(values, xl_node_json(child));
    }
    return values;
}

void xl_flatten(xl_arena *arena, const char *path, json_t *value, json_t *flat) {
    const char *key = NULL;
    json_t *child = NULL;
    if (json_is_object(value)) {
        json_object_foreach (value, key, child)
            xl_flatten(arena, xl_join_path(arena, path, key), child, flat);
    } else if (json_is_object(json_array_get(value, 0))) {
        for (size_t i = 0; i < json_array_size(value); i++)
            xl_flatten(arena, xl_format(arena, "%s.%zu", path, i), json_array_get(value, i), flat);
    } else {
        json_object_set(flat, path, value);
    }
}

static xl_status describe_default(xl_arena *arena, const xl_component *component,
                                  const xl_option *option, json_t **value) {
    xl_node *node = NULL;
    if (option->fallback)
        XL_TRY(xl_parse_yaml_text(arena, option->fallback, "default", &node));
    void *field = xl_alloc(arena, component->size);
    XL_TRY(option->type->parse(arena, option, node, option->name, field));
    *value = xl_own_json(arena, option->type->describe(option, field));
    return XL_OK;
}

static xl_status collect_option(xl_arena *arena, const xl_object *object, const xl_option *option,
                                const char *path, json_t *identity) {
    const void *field = field_of(object, option);
    if (option->type->identify)
        return option->type->identify(arena, field, path, identity);
    json_t *value = xl_own_json(arena, option->type->describe(option, field));
    json_t *fallback = NULL;
    XL_TRY(describe_default(arena, object->component, option, &fallback));
    if (!json_equal(value, fallback))
        json_object_set(identity, path, value);
    return XL_OK;
}

xl_status xl_collect_identity(xl_arena *arena, const xl_object *object, const char *path,
                              json_t *identity) {
    if (object->component->kind)
        json_object_set_new(identity, path, json_string(object->component->name));
    XL_FOR_OPTIONS (option, object->component)
        if (!option->neutral)
            XL_TRY(collect_option(arena, object, option, xl_join_path(arena, path, option->name),
                                  identity));
    return XL_OK;
}
