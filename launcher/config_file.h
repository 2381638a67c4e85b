// One YAML file of a config, and the folders that are groups of such files.
#pragma once

#include "core/options.h"

typedef struct {
    xl_node *content;        // without its `defaults`; an empty file gives XL_NULL
    const xl_node *defaults; // may be NULL
    const char *package;     // from a `# @package` header, or NULL
    bool has_late_header;    // a `# @package` further down, which counts for nothing
} xl_config_file;

// Each value in the file is taken from `budget`.
xl_status xl_read_config_file(xl_arena *arena, const char *path, int *budget, xl_config_file *file);

// The names of the .yaml files in `folder`, sorted and without the extension.
xl_texts xl_group_options(xl_arena *arena, const char *folder);
