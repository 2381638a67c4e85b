// What the fuzz targets share.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "core/array.h"
#include "core/json.h"
#include "core/node.h"

// Each target defines this. The arena is freed after it.
void fuzz(xl_arena *arena, xl_bytes input);

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
[[noreturn]] void give_up(const char *file, int line, const char *condition);
// Whether the call succeeded. If not, it must have blamed the input, and said why.
bool accepted(xl_status status);

// Takes the text up to the next NUL off the input.
char *take_text(xl_arena *arena, xl_bytes *input);
// In a folder that lasts as long as the process.
const char *scratch_path(xl_arena *arena, const char *name);
// Returns the scratch path.
const char *write_file(xl_arena *arena, const char *name, xl_bytes contents);
xl_bytes bytes_of(const char *text);
void remove_folder(const char *path);

// For the target's own settings, which must be valid.
xl_node *yaml_of(xl_arena *arena, const char *text);

bool lies_within(const xl_array *array, xl_bytes file);
// Checks that the kind, text, keys and children of each node agree.
void check_tree(const xl_node *node);
