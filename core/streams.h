// Open files that an arena closes.
#pragma once

#include <stdio.h>

#include "core/arena.h"

// `mode` is fopen's.
xl_status xl_open_stream(xl_arena *arena, const char *path, const char *mode, FILE **stream);
// Also reports an earlier write that failed.
xl_status xl_flush_stream(FILE *stream, const char *path);
