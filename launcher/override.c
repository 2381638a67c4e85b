// Applies overrides and merges trees by OmegaConf's rules, except that key=value may add a key and
// replaces a mapping whole.
#include "launcher/override.h"

#include <string.h>

#include "core/component.h"
#include "core/yaml_hint.h"
#include "core/yaml_io.h"
#include "launcher/dimension.h"

bool xl_is_missing_value(const xl_node *node) {
    return node->kind == XL_SCALAR && strcmp(node->text, "???") == 0;
}

static bool is_reference(const xl_node *node) {
    return node->kind == XL_SCALAR && strstr(node->text, "${");
}

xl_node *xl_node_at(xl_arena *arena, xl_node *config, const char *path) {
    char *rest = xl_format(arena, "%s", path);
    while (config && rest && *path)
        config = xl_node_child(config, strsep(&rest, "."));
    return config;
}

void xl_remove_at(xl_arena *arena, xl_node *config, const char *path) {
    const char *dot = strrchr(path, '.');
    xl_node *parent =
        dot ? xl_node_at(arena, config, xl_format(arena, "%.*s", (int)(dot - path), path)) : config;
    if (parent)
        xl_node_remove(parent, dot ? dot + 1 : path);
}

// A mapping that is merged into a reference changes a copy of what that names at this point.
static xl_status copy_referenced(xl_arena *arena, xl_node *root, xl_node *reference,
                                 const xl_node *source) {
    const char *text = reference->text;
    const int length = (int)strlen(text) - 3;
    const bool whole = strncmp(text, "${", 2) == 0 && text[length + 2] == '}';
    const xl_node *named =
        whole ? xl_node_at(arena, root, xl_format(arena, "%.*s", length, text + 2)) : NULL;
    if (!named || is_reference(named))
        return xl_fail_at(source->origin, "",
                          "'%s' cannot be merged into the reference %s: change what that names",
                          source->key, text);
    int budget = XL_MAX_CONFIG_NODES / 100;
    return xl_node_assign(arena, reference, named, &budget);
}

static xl_status merge_child(xl_arena *arena, xl_node *root, xl_node *parent, const char *name,
                             xl_node *source);

static xl_status merge_entries(xl_arena *arena, xl_node *root, xl_node *mapping,
                               const xl_node *source) {
    for (int i = 0; i < source->children.count; i++) {
        xl_node *entry = source->children.items[i];
        XL_TRY(merge_child(arena, root, mapping, entry->key, entry));
    }
    return XL_OK;
}

static xl_status merge_child(xl_arena *arena, xl_node *root, xl_node *parent, const char *name,
                             xl_node *source) {
    xl_node *present = xl_node_child(parent, name);
    source->key = name;
    if (present && xl_is_missing_value(source))
        return XL_OK;
    if (present && source->kind == XL_MAPPING && is_reference(present))
        XL_TRY(copy_referenced(arena, root, present, source));
    if (present && present->kind == XL_MAPPING && source->kind == XL_MAPPING)
        return merge_entries(arena, root, present, source);
    if (present && present->kind >= XL_SEQUENCE && source->kind >= XL_SEQUENCE &&
        present->kind != source->kind)
        return xl_fail_at(source->origin, "",
                          "'%s' is a %s here and a %s in %s, which cannot be merged: make them the "
                          "same kind",
                          name, source->kind == XL_MAPPING ? "mapping" : "list",
                          source->kind == XL_MAPPING ? "list" : "mapping", present->origin.source);
    xl_node_set(arena, parent, name, source);
    return XL_OK;
}

static xl_status check_path(const char *path, xl_origin origin) {
    int parts = 0;
    for (const char *at = path; at; at = strchr(at, '.') ? strchr(at, '.') + 1 : NULL) {
        if (*at == '.' || !*at)
            return xl_fail_at(origin, "", "the key has an empty part");
        if (++parts > XL_MAX_CONFIG_DEPTH)
            return xl_fail_at(origin, "", "the key has more than %d parts", XL_MAX_CONFIG_DEPTH);
    }
    return XL_OK;
}

xl_status xl_merge_at(xl_arena *arena, xl_node *config, const char *path, xl_node *value) {
    if (!*path && value->kind != XL_MAPPING)
        return xl_fail_at(value->origin, "",
                          "expected `key: value` settings; see `explaunch help config`");
    if (*path)
        XL_TRY(check_path(path, value->origin));
    char *parents = xl_format(arena, "%s", path);
    while (*parents) {
        char *dot = strrchr(parents, '.');
        xl_node *wrapper = xl_node_new(arena, XL_MAPPING, value->origin);
        xl_node_set(arena, wrapper, xl_format(arena, "%s", dot ? dot + 1 : parents), value);
        value = wrapper;
        *(dot ? dot : parents) = '\0';
    }
    return merge_entries(arena, config, config, value);
}

xl_status xl_parse_override(xl_arena *arena, const char *text, xl_override *override) {
    const xl_origin origin = {xl_format(arena, "override '%.200s'", text), 0};
    *override = (xl_override){.origin = origin};
    if (text[0] == '~')
        override->action = XL_OVERRIDE_DELETE;
    if (text[0] == '+')
        override->action = text[1] == '+' ? XL_OVERRIDE_FORCE : XL_OVERRIDE_ADD;
    const char *key =
        text + (override->action != XL_OVERRIDE_SET) + (override->action == XL_OVERRIDE_FORCE);
    const char *equals = strchr(key, '=');
    override->key = xl_format(arena, "%.*s", (int)strcspn(key, "="), key);
    if ((!equals && override->action != XL_OVERRIDE_DELETE) || text[0] == '-')
        return xl_fail_at(origin, "", "write key=value, as in optimizer.lr=3e-4");
    XL_TRY(check_path(override->key, origin));
    if (!equals)
        return XL_OK;
    if (equals[1 + strspn(equals + 1, " \t\n")] == '\0') // as an unset shell variable leaves it
        return xl_fail_at(origin, "", "the value is empty: give one, or `null` for the default");
    if (!xl_starts_search(equals + 1))
        return xl_parse_yaml_text(arena, equals + 1, origin.source, &override->value);
    override->value = xl_node_scalar(arena, equals + 1, origin); // YAML would split choice({a: 1})
    return XL_OK;
}

// Setting an option of a bare component name, or of something absent, makes it a mapping first.
static xl_status open_up(xl_arena *arena, xl_node *node, xl_origin origin, const char *name) {
    if (xl_is_open(node))
        return xl_fail_at(origin, "", "'%s' is inside the open value %s: set it in each choice",
                          name, node->text);
    if (is_reference(node))
        return xl_fail_at(origin, "", "'%s' is inside the reference %s: override what that names",
                          name, node->text);
    if (node->kind == XL_SEQUENCE && !xl_node_child(node, name))
        return xl_fail_at(origin, "", "'%s' is no index of a list with %d items, counted from 0",
                          name, node->children.count);
    if (node->kind == XL_SCALAR && !xl_is_missing_value(node)) {
        xl_node *target = xl_node_scalar(arena, node->text, node->origin);
        node->kind = XL_MAPPING;
        xl_node_set(arena, node, "_target_", target);
    }
    if (node->kind != XL_SEQUENCE)
        node->kind = XL_MAPPING;
    return XL_OK;
}

static bool same_value(const xl_node *a, const xl_node *b) {
    if (!b || a->kind != b->kind || a->children.count != b->children.count)
        return false;
    for (int i = 0; i < a->children.count; i++) {
        const xl_node *child = a->children.items[i];
        if (!same_value(child, child->key ? xl_node_child(b, child->key) : b->children.items[i]))
            return false;
    }
    return a->kind != XL_SCALAR || strcmp(a->text, b->text) == 0;
}

static xl_status delete_value(xl_arena *arena, xl_node *config, const xl_override *override) {
    const xl_node *present = xl_node_at(arena, config, override->key);
    if (!present)
        return xl_fail_at(override->origin, "", "the config has no '%s' to delete", override->key);
    if (override->value && !same_value(override->value, present))
        return xl_fail_at(override->origin, "",
                          "%s gives '%s' another value: write ~%s to delete it all the same",
                          present->origin.source, override->key, override->key);
    xl_remove_at(arena, config, override->key);
    return XL_OK;
}

static xl_status write_value(xl_arena *arena, xl_node *config, xl_node *parent, const char *name,
                             const xl_override *override) {
    const xl_node *present = xl_node_child(parent, name);
    if (override->action == XL_OVERRIDE_ADD && override->value->kind < XL_SEQUENCE && present &&
        present->kind != XL_NULL && !xl_is_missing_value(present))
        return xl_fail_at(override->origin, "",
                          "%s already sets '%s': leave out the + to change it",
                          present->origin.source, override->key);
    if (override->action != XL_OVERRIDE_SET)
        return merge_child(arena, config, parent, name, override->value);
    xl_node_set(arena, parent, name, override->value);
    return XL_OK;
}

xl_status xl_change_value(xl_arena *arena, xl_node *config, const xl_override *override) {
    if (override->action == XL_OVERRIDE_DELETE)
        return delete_value(arena, config, override);
    char *rest = xl_format(arena, "%s", override->key);
    for (xl_node *parent = config;;) {
        const char *name = strsep(&rest, ".");
        XL_TRY(open_up(arena, parent, override->origin, name));
        if (!rest)
            return write_value(arena, config, parent, name, override);
        if (!xl_node_child(parent, name))
            xl_node_set(arena, parent, name, xl_node_new(arena, XL_NULL, override->origin));
        parent = xl_node_child(parent, name);
    }
}

xl_status xl_apply_override(xl_arena *arena, xl_node *config, const char *text) {
    xl_override override;
    XL_TRY(xl_parse_override(arena, text, &override));
    return xl_change_value(arena, config, &override);
}
