// Reads `_self_`, `file@package` and `[optional] [override] group@package: name`.
#include "launcher/defaults_entry.h"

#include <string.h>

static const char *joined(xl_arena *arena, const char *first, const char *separator,
                          const char *second) {
    return xl_format(arena, "%s%s%s", first, *first && *second ? separator : "", second);
}

static const char *dotted(xl_arena *arena, const char *group) {
    char *package = xl_format(arena, "%s", group);
    for (char *slash = strchr(package, '/'); slash; slash = strchr(slash, '/'))
        *slash = '.';
    return package;
}

const char *xl_package_from_top(const char *package) {
    for (const char *at = strstr(package, "_global_"); at; at = strstr(package, "_global_")) {
        package = at + strlen("_global_");
        package += *package == '.';
    }
    return package;
}

xl_defaults_entry xl_group_entry(xl_arena *arena, const char *group, const xl_node *name,
                                 xl_defaults_base base) {
    const char *at = strchr(group, '@');
    const bool from_top = group[0] == '/';
    const char *folder =
        xl_format(arena, "%.*s", (int)strcspn(group + from_top, "@"), group + from_top);
    xl_defaults_entry entry = {.origin = name->origin,
                               .group = joined(arena, from_top ? "" : base.group, "/", folder),
                               .name = name,
                               .package_given = at != NULL};
    const char *usual = dotted(arena, entry.group);
    const char *package = at ? at + 1 : dotted(arena, folder);
    if (strcmp(package, "_here_") == 0)
        package = "";
    if (strncmp(package, "_group_", strlen("_group_")) == 0)
        package = xl_format(arena, "_global_.%s%s", usual, package + strlen("_group_"));
    entry.package = xl_package_from_top(joined(arena, base.package, ".", package));
    entry.key = strcmp(entry.package, usual) == 0
                    ? entry.group
                    : joined(arena, entry.group, "@", *entry.package ? entry.package : "_global_");
    return entry;
}

static xl_defaults_entry file_entry(xl_arena *arena, const xl_node *item, xl_defaults_base base) {
    const char *text = item->text;
    const char *end = text + strcspn(text, "@");
    const char *slash = memrchr(text, '/', end - text);
    const char *name = slash ? slash + 1 : text;
    const int folder = slash ? (int)(slash - text) + (slash == text) : 0;
    xl_defaults_entry entry = xl_group_entry(
        arena, xl_format(arena, "%.*s%s", folder, text, end),
        xl_node_scalar(arena, xl_format(arena, "%.*s", (int)(end - name), name), item->origin),
        base);
    entry.key = NULL;
    entry.is_self = strcmp(text, "_self_") == 0;
    return entry;
}

static bool take_word(const char **text, const char *word) {
    const size_t length = strlen(word);
    if (strncmp(*text, word, length) != 0 || (*text)[length] != ' ')
        return false;
    *text += length + strspn(*text + length, " ");
    return true;
}

xl_status xl_read_defaults_entry(xl_arena *arena, const xl_node *item, xl_defaults_base base,
                                 xl_defaults_entry *entry) {
    if (item->kind == XL_SCALAR) {
        *entry = file_entry(arena, item, base);
        return XL_OK;
    }
    if (item->kind != XL_MAPPING || item->children.count != 1)
        return xl_fail_at(item->origin, "defaults",
                          "each item is `- _self_`, `- FILE` or one `- GROUP: NAME`");
    const xl_node *name = item->children.items[0];
    const char *group = name->key;
    bool is_optional = take_word(&group, "optional");
    const bool is_override = take_word(&group, "override");
    is_optional |= take_word(&group, "optional");
    if (!*group || strchr(group, ' '))
        return xl_fail_at(item->origin, "defaults",
                          "'%s' is no group: only `optional` and `override` may stand before one",
                          name->key);
    *entry = xl_group_entry(arena, group, name, base);
    entry->is_optional = is_optional;
    entry->is_override = is_override;
    return XL_OK;
}
