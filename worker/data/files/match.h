// Finds the files that a dataset names by a glob.
#pragma once

#include "core/options.h"

// Appends them in sorted order. It is an error if there is none.
xl_status xl_match_files(xl_arena *arena, const char *pattern, xl_texts *paths);
