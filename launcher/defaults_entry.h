// One item of a `defaults:` list, and where its files and their content belong.
#pragma once

#include "core/node.h"

// Of the file that holds a list: its group and its package, both from the top and maybe empty.
typedef struct {
    const char *group, *package;
} xl_defaults_base;

typedef struct {
    xl_origin origin;
    bool is_self, is_optional, is_override;
    const char *group;   // the folder of its files, from the top
    const xl_node *name; // of the file: a scalar, a list of them, or null for none
    const char *package; // where the content goes, from the top
    bool package_given;  // after an @, which wins over the file's header
    bool clears;         // its files replace what the package held, instead of merging into it
    const char *key;     // `group` or `group@package`, to choose it by; NULL for a plain file
} xl_defaults_entry;

xl_status xl_read_defaults_entry(xl_arena *arena, const xl_node *item, xl_defaults_base base,
                                 xl_defaults_entry *entry);
// `group` is as a list or the command line writes it, with any @package.
xl_defaults_entry xl_group_entry(xl_arena *arena, const char *group, const xl_node *name,
                                 xl_defaults_base base);
// What follows the last `_global_` in a package, or all of it.
const char *xl_package_from_top(const char *package);
