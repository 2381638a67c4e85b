// Files that are installed beside the program, wherever that has been moved.
#pragma once

#include "core/arena.h"

// The file need not exist.
xl_status xl_beside_program(xl_arena *arena, const char *name, const char **path);
