// Remedies for the YAML mistakes that people make most.
#pragma once

#include "core/files.h"

// Text to append to a syntax error on the zero-based `line`; empty if there is nothing to say.
const char *xl_yaml_hint(xl_arena *arena, xl_bytes text, size_t line);
