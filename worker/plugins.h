// Plugins: shared libraries that register more components.
#pragma once

#include "core/options.h"

typedef struct {
    xl_texts paths;       // absolute
    uint64_t fingerprint; // of their contents; 0 for none
} xl_plugins;

// A list of paths. Parsing it loads them, so its row comes before any that names a component. A
// library stays loaded until the program ends, and loading the same contents again does nothing.
extern const xl_option_type xl_plugins_option;
#define XL_PLUGINS(...) XL_OPTION(xl_plugins_option, xl_plugins, __VA_ARGS__)
