// Hydra's `defaults:` lists: the files that a config is made of.
#pragma once

#include "launcher/config_file.h"
#include "launcher/override.h"
#include "launcher/point.h"

// Whether the override could choose from a group: a folder of .yaml files beside the config.
bool xl_names_group(xl_arena *arena, const char *config_path, const xl_override *override);

// Merges the file at `path` with those that its lists and the overrides choose, and sets
// `chose_file` in the overrides that did.
xl_status xl_merge_defaults(xl_arena *arena, const char *path, xl_overrides overrides,
                            xl_point *point, xl_node **config);
