// The entry point of a plugin.
#pragma once

#include "core/component.h"

// Plugin API:

// Raised when a declaration keeps its form but changes its meaning. XL_PLUGIN_LAYOUT, a hash of the
// declarations, covers every other change.
enum { XL_PLUGIN_VERSION = 1 };

// Every version starts with the same two members, so that any other can be refused.
typedef struct {
    uint64_t version, layout;
    const xl_component *const *components; // ends with NULL
} xl_plugin_entry;

// Once in each plugin: XL_PLUGIN(&my_task.component, &my_loss.component);
#define XL_PLUGIN(...)                                                         \
    __attribute__((visibility("default"))) const xl_plugin_entry xl_plugin = { \
        XL_PLUGIN_VERSION, XL_PLUGIN_LAYOUT, (const xl_component *const[]){__VA_ARGS__, NULL}}
