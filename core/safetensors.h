// Reads and writes the safetensors format.
#pragma once

#include "core/array.h"
#include "core/json.h"

typedef struct {
    const char *name;
    xl_array array;
} xl_named_array;

xl_status xl_save_safetensors(const char *path, const xl_named_array *tensors, int count);

typedef XL_LIST(xl_named_array) xl_named_arrays;

// Maps the file and appends its tensors. The format does not align them, so copy before reading.
xl_status xl_map_safetensors(xl_arena *arena, const char *path, xl_named_arrays *tensors);

// A shape as a header has it, a list of sizes. The first returns a new reference.
json_t *xl_shape_json(xl_shape shape);
bool xl_shape_from_json(const json_t *sizes, xl_shape *shape);
