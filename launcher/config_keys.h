// The overrides that a config accepts, for a shell to complete.
#pragma once

#include "core/node.h"

// Logs `a.b=` for each key, and `a.b=word` for each word that it takes. `config` is composed, and
// may be incomplete or wrong. Its plugins are not loaded, since pressing Tab must run no code.
void xl_log_config_keys(xl_arena *arena, const xl_node *config);
