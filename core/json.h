// Jansson values, tied to arenas and files.
#pragma once

#include <jansson.h>

#include "core/arena.h"

// Hands the reference to the arena, and returns it.
json_t *xl_own_json(xl_arena *arena, json_t *value);
// One line.
const char *xl_json_text(xl_arena *arena, const json_t *value);
xl_status xl_save_json(const char *path, const json_t *value);
