// Remedies for the YAML mistakes that people make most.
#pragma once

#include "core/files.h"

// Text to append to a syntax error on the zero-based `line`; empty if there is nothing to say.
const char *xl_yaml_hint(xl_arena *arena, xl_bytes text, size_t line);

// 1 to 4 if `text` starts with "choice(", "range(", "uniform(" or "loguniform(", or else 0.
int xl_starts_search(const char *text);
typedef struct {
    xl_bytes text;
    size_t line; // the first one's, from 0
} xl_unread_lines;

// The whole call, if a comma within {...} or [...] has cut a search on that line down to `value`.
// Looks at each line once.
const char *xl_search_cut_short(xl_arena *arena, xl_unread_lines *rest, size_t line,
                                const char *value);
