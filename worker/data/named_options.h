// Options that map the names of a dataset's inputs to files, or to datasets.
#pragma once

#include "core/options.h"

typedef struct {
    xl_texts paths;
    xl_texts names; // empty for one path without a name
} xl_named_paths;

typedef struct {
    xl_objects datasets; // first, so that the option can be read as a plain list
    xl_texts names;
} xl_named_datasets;

extern const xl_option_type xl_named_paths_option, xl_named_datasets_option;
