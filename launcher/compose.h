// From a file and its overrides to the final config tree.
#pragma once

#include "core/node.h"

// `arguments` is the config's path, then key=value overrides, then NULL.
xl_status xl_compose_config(xl_arena *arena, char *const *arguments, xl_node **config);

xl_status xl_apply_override(xl_arena *arena, xl_node *config, const char *override);
// Replaces each ${...}, and refuses any ??? that is left.
xl_status xl_interpolate(xl_arena *arena, xl_node *config);
