// The patterns that cut text into words. They are written for Oniguruma, and run here by PCRE2.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/arena.h"

extern const char xl_gpt2_pattern[];

// Refuses whatever the two libraries read differently. A `literal` pattern is plain text.
xl_status xl_compile_pattern(xl_arena *arena, const char *pattern, bool literal,
                             const pcre2_code **code);

// Whether the pattern is known to part a visible character from a space after it, and to find the
// same words when the text is cut there beforehand.
bool xl_pattern_splits_at_spaces(const char *pattern);
