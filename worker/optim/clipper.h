// Clippers: components that bound the mean gradient of the whole step before the update.
#pragma once

#include "core/options.h"
#include "worker/graph/graph.h"

// Plugin API:

extern const xl_kind xl_clipper_kind;

typedef struct {
    xl_component component;
    void (*apply)(const void *self, xl_graph *graph);
} xl_clipper_type;
