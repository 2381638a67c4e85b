// Parses and describes an optimizer's `params`. A group's keys are of two kinds: its filters, and
// options that replace the optimizer's.
#include "core/describe.h"
#include "core/registry.h"
#include "core/text.h"
#include "worker/optim/groups.h"

static const xl_option options[] = {
    XL_TEXT(xl_parameter_group, name, "Its rate is logged as train/lr/NAME; its index if left out",
            .neutral = true),
    XL_TEXTS(xl_parameter_group, params, "Globs of parameter names"),
    XL_INTEGERS(xl_parameter_group, ndim, "Numbers of dimensions; biases and norms have 1",
                .range = "[0, 6]"),
    XL_TEXTS(xl_parameter_group, layer_type, "Globs of the classes of the layers that own them"),
    {0},
};

static xl_status settle(void *section, xl_arena *arena) {
    const xl_parameter_group *self = section;
    if (self->params.count + self->ndim.count + self->layer_type.count == 0)
        return xl_fail_option(self, NULL,
                              "say which parameters this group takes, with params, ndim or "
                              "layer_type");
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    if (self->name && self->name[strspn(self->name, allowed)])
        return xl_fail_option(self, "name",
                              "becomes part of a metric's name: use only letters, digits, _ and -");
    return XL_OK;
}

const xl_component xl_parameter_group_section = {
    .name = "parameter_group",
    .help = "An entry of optimizer.params: filters, any of the optimizer's options, or a _target_",
    .size = sizeof(xl_parameter_group),
    .options = options,
    .settle = settle};

// A misspelt key goes to the table that has the nearest name, which then suggests it.
static bool is_filter(const xl_component *optimizer, const char *key) {
    xl_suggestion suggestion = {key};
    XL_FOR_OPTIONS (option, &xl_parameter_group_section)
        xl_consider(&suggestion, option->name);
    const char *nearest_filter = suggestion.nearest;
    XL_FOR_OPTIONS (option, optimizer)
        xl_consider(&suggestion, option->name);
    return nearest_filter && nearest_filter == suggestion.nearest;
}

static xl_status parse_group(xl_arena *arena, const xl_object *parent, const xl_node *node,
                             const char *path, xl_parameter_group **group) {
    if (node->kind != XL_MAPPING)
        return xl_fail_at(node->origin, path,
                          "expected a group, such as {params: '*.bias', weight_decay: 0}");
    const xl_component *component = parent->component;
    const xl_node *target = xl_node_child(node, "_target_");
    if (target && target->kind == XL_SCALAR &&
        xl_find_component(arena, &xl_optimizer_kind, target->text, &component) != XL_OK)
        return xl_fail_at(target->origin, path, "%s", xl_error_message());
    if (((const xl_optimizer_type *)component)->reach == XL_WHOLE_MODEL)
        return xl_fail_at(node->origin, path,
                          "%s updates the whole model at once: make it the only optimizer",
                          component->name);

    xl_node *filters = xl_node_new(arena, XL_MAPPING, node->origin);
    xl_node *settings = xl_node_new(arena, XL_MAPPING, node->origin);
    const bool inherits = component == parent->component;
    for (int i = 0; inherits && i < parent->node->children.count; i++) {
        xl_node *entry = parent->node->children.items[i];
        if (strcmp(entry->key, "params") != 0)
            xl_node_set(arena, settings, entry->key, entry);
    }
    for (int i = 0; i < node->children.count; i++) {
        xl_node *entry = node->children.items[i];
        xl_node_set(arena, is_filter(component, entry->key) ? filters : settings, entry->key,
                    entry);
    }
    XL_TRY(xl_configure_section(arena, &xl_parameter_group_section, filters, path,
                                (xl_object **)group));
    (*group)->written = node;
    (*group)->inherits = inherits;
    return xl_configure(arena, &xl_optimizer_kind, settings, path,
                        (xl_object **)&(*group)->optimizer);
}

static xl_status parse_groups(xl_arena *arena, const xl_option *option, const xl_node *node,
                              const char *path, void *field) {
    if (!node)
        return XL_OK;
    if (node->kind != XL_SEQUENCE)
        return xl_fail_at(node->origin, path,
                          "expected a list of groups, such as [{ndim: 1, weight_decay: 0}]");
    if (node->children.count >= XL_MAX_GROUPS)
        return xl_fail_at(node->origin, path, "more than %d groups: join those with equal options",
                          XL_MAX_GROUPS - 1);
    xl_optimizer *parent = (xl_optimizer *)((char *)field - option->offset);
    for (int i = 0; i < node->children.count; i++) {
        xl_parameter_group *group = NULL;
        XL_TRY(parse_group(arena, &parent->object, node->children.items[i],
                           xl_format(arena, "%s.%d", path, i), &group));
        group->label = group->name ? group->name : xl_format(arena, "%d", i);
        for (int earlier = 1; earlier <= i; earlier++)
            if (strcmp(xl_listed_group(parent, earlier)->label, group->label) == 0)
                return xl_fail_option(group, "name",
                                      "an earlier group is also called '%s': rename one of them",
                                      group->label);
        XL_PUSH(arena, parent->params, &group->object);
    }
    return XL_OK;
}

// Inherited options are left out, so that they still follow an override of the resolved config.
static json_t *describe_group(const xl_parameter_group *group) {
    json_t *described = xl_describe(&group->object);
    json_t *settings = xl_describe(&group->optimizer->object);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value)
        if (!json_object_get(described, key) &&
            (!group->inherits || xl_node_child(group->written, key)))
            json_object_set(described, key, value);
    json_decref(settings);
    return described;
}

static json_t *describe_groups(const xl_option *option, const void *field) {
    const xl_objects *groups = field;
    json_t *list = groups->count ? json_array() : json_null();
    for (int i = 0; i < groups->count; i++)
        json_array_append_new(list, describe_group((const xl_parameter_group *)groups->items[i]));
    return list;
}

static xl_status identify_groups(xl_arena *arena, const void *field, const char *path,
                                 json_t *identity) {
    const xl_objects *groups = field;
    for (int i = 0; i < groups->count; i++) {
        const xl_parameter_group *group = (const xl_parameter_group *)groups->items[i];
        const char *own_path = xl_format(arena, "%s.%d", path, i);
        XL_TRY(xl_collect_identity(arena, &group->object, own_path, identity));
        XL_TRY(xl_collect_identity(arena, &group->optimizer->object, own_path, identity));
    }
    return XL_OK;
}

const xl_option_type xl_groups_option = {"list of section parameter_group", parse_groups,
                                         describe_groups, identify_groups};
