// Changes to a config tree: the command line's overrides, and merging one tree into another.
#pragma once

#include "core/node.h"

typedef enum {
    XL_OVERRIDE_SET,    // key=value
    XL_OVERRIDE_ADD,    // +key=value
    XL_OVERRIDE_FORCE,  // ++key=value
    XL_OVERRIDE_DELETE, // ~key, or ~key=value
} xl_override_action;

typedef struct {
    xl_override_action action;
    const char *key;
    xl_node *value; // NULL for ~key
    xl_origin origin;
    bool chose_file; // so it is no change to a value
} xl_override;

typedef XL_LIST(xl_override) xl_overrides;

xl_status xl_parse_override(xl_arena *arena, const char *text, xl_override *override);
xl_status xl_change_value(xl_arena *arena, xl_node *config, const xl_override *override);
// Both of those.
xl_status xl_apply_override(xl_arena *arena, xl_node *config, const char *text);

// Merges `value`, whose nodes it takes over, into `config` at a dotted path, which may be empty.
// Mappings are merged key by key, ??? leaves a value alone, and all else replaces it.
xl_status xl_merge_at(xl_arena *arena, xl_node *config, const char *path, xl_node *value);
// The node at a dotted path, or NULL.
xl_node *xl_node_at(xl_arena *arena, xl_node *config, const char *path);
// Does nothing if the path names nothing.
void xl_remove_at(xl_arena *arena, xl_node *config, const char *path);

bool xl_is_missing_value(const xl_node *node); // ???
