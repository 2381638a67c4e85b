// Reads the config file and applies the command line's overrides.
#include "launcher/compose.h"

#include <string.h>

#include "core/yaml_io.h"

// Setting an option of a bare component name, or of something absent, makes it a mapping first.
static xl_status open_up(xl_arena *arena, xl_node *node, xl_origin origin, const char *name) {
    if (node->kind == XL_SCALAR && strstr(node->text, "${"))
        return xl_fail_at(origin, "", "'%s' is inside the reference %s: override what that names",
                          name, node->text);
    if (node->kind == XL_SEQUENCE && !xl_node_child(node, name))
        return xl_fail_at(origin, "", "'%s' is no index of a list with %d items, counted from 0",
                          name, node->children.count);
    if (node->kind == XL_SCALAR) {
        xl_node *target = xl_node_scalar(arena, node->text, node->origin);
        node->kind = XL_MAPPING;
        xl_node_set(arena, node, "_target_", target);
    }
    if (node->kind == XL_NULL)
        node->kind = XL_MAPPING;
    return XL_OK;
}

xl_status xl_apply_override(xl_arena *arena, xl_node *config, const char *override) {
    const xl_origin origin = {xl_format(arena, "override '%.200s'", override), 0};
    const char *equals = strchr(override, '=');
    if (!equals || override[0] == '-')
        return xl_fail_at(origin, "", "write key=value, as in optimizer.lr=3e-4");
    if (equals[1 + strspn(equals + 1, " \t\n")] == '\0') // as an unset shell variable leaves it
        return xl_fail_at(origin, "", "the value is empty: give one, or `null` for the default");
    xl_node *value = NULL;
    XL_TRY(xl_parse_yaml_text(arena, equals + 1, origin.source, &value));
    xl_node *parent = config;
    const char *at = override;
    for (int depth = 0; depth < XL_MAX_CONFIG_DEPTH; depth++) {
        const size_t length = strcspn(at, ".=");
        const char *name = xl_format(arena, "%.*s", (int)length, at);
        if (length == 0)
            return xl_fail_at(origin, "", "the key has an empty part");
        XL_TRY(open_up(arena, parent, origin, name));
        if (at + length == equals) {
            xl_node_set(arena, parent, name, value);
            return XL_OK;
        }
        if (!xl_node_child(parent, name))
            xl_node_set(arena, parent, name, xl_node_new(arena, XL_NULL, origin));
        parent = xl_node_child(parent, name);
        at += length + 1;
    }
    return xl_fail_at(origin, "", "the key has more than %d parts", XL_MAX_CONFIG_DEPTH);
}

static xl_status check_is_config(xl_arena *arena, const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && strcmp(extension, ".safetensors") == 0)
        return xl_fail(XL_BAD_INPUT,
                       "%s holds only weights: name its run folder, or a config with --checkpoint "
                       "(to use them) or weights= (to train from them)",
                       path);
    if (xl_file_exists(xl_format(arena, "%s/run.json", path)))
        return xl_fail(XL_BAD_INPUT,
                       "%s is a run folder: name its config, %s/config.yaml, or use its result "
                       "with `explaunch eval %s`",
                       path, path, path);
    return XL_OK;
}

xl_status xl_compose_config(xl_arena *arena, char *const *arguments, xl_node **config) {
    const xl_origin origin = {arguments[0], 1};
    xl_bytes text;
    XL_TRY(check_is_config(arena, origin.source));
    XL_TRY(xl_read_file(arena, origin.source, XL_MAX_CONFIG_BYTES, &text));
    XL_TRY(xl_parse_yaml(arena, text, origin, config));
    if ((*config)->kind != XL_MAPPING)
        return xl_fail_at(origin, "",
                          "expected `key: value` settings; see `explaunch help config`");
    for (char *const *override = arguments + 1; *override; override++)
        XL_TRY(xl_apply_override(arena, *config, *override));
    return xl_interpolate(arena, *config);
}
