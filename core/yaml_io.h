// YAML in and out, through libyaml.
#pragma once

#include "core/node.h"

// Expands aliases and `<<` merges, and refuses repeated keys. `origin.line` is 1 for a file, and 0
// for text whose errors should carry no line.
xl_status xl_parse_yaml(xl_arena *arena, xl_bytes text, xl_origin origin, xl_node **root);
xl_status xl_parse_yaml_text(xl_arena *arena, const char *text, const char *source, xl_node **root);

// An xl_file_writer for a json_t. Reading the output gives the same values.
xl_status xl_write_yaml(FILE *file, const void *value);
