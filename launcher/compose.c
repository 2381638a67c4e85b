// Merges the config's files, applies the command line's overrides, and fills in open values.
#include "launcher/compose.h"

#include <string.h>

#include "launcher/defaults.h"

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
    if (xl_file_exists(xl_format(arena, "%s/sweep.json", path)))
        return xl_fail(XL_BAD_INPUT,
                       "%s is a sweep's folder: the sweep's own command continues it, and its "
                       "best.yaml trains the best trial anew",
                       path);
    return XL_OK;
}

xl_status xl_compose_config(xl_arena *arena, char *const *arguments, xl_point *point,
                            xl_node **config) {
    XL_TRY(check_is_config(arena, arguments[0]));
    xl_overrides overrides = {0};
    for (char *const *argument = arguments + 1; *argument; argument++) {
        xl_override override;
        XL_TRY(xl_parse_override(arena, *argument, &override));
        if (override.value && xl_names_group(arena, arguments[0], &override))
            XL_TRY(xl_fill_open_values(arena, point, override.value, override.key));
        XL_PUSH(arena, overrides, override);
    }
    XL_TRY(xl_merge_defaults(arena, arguments[0], overrides, point, config));
    for (int i = 0; i < overrides.count; i++)
        if (!overrides.items[i].chose_file)
            XL_TRY(xl_change_value(arena, *config, &overrides.items[i]));
    return xl_fill_open_values(arena, point, *config, "");
}
