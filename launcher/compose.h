// From a file and its overrides to the final config tree.
#pragma once

#include "launcher/override.h"
#include "launcher/point.h"

// `arguments` is the config's path, then overrides, then NULL. `point` gives the open values; the
// config's references are left for xl_interpolate, so that they follow those.
xl_status xl_compose_config(xl_arena *arena, char *const *arguments, xl_point *point,
                            xl_node **config);

// Replaces each ${...}, and refuses any ??? that is left. Values from the environment become
// secrets, but for the variables that the config's `record_env` lists.
xl_status xl_interpolate(xl_arena *arena, xl_node *config);
// The same for a saved config that is not trained: a variable that is not set stays as written,
// since its value may not be needed.
xl_status xl_interpolate_for_inference(xl_arena *arena, xl_node *config);
