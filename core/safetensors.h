// Reads and writes the safetensors format.
#pragma once

#include "core/array.h"
#include "core/files.h"
#include "core/json.h"

typedef struct {
    const char *name;
    xl_array array;
} xl_named_array;

typedef XL_LIST(xl_named_array) xl_named_arrays;

typedef struct {
    xl_named_arrays tensors;
    json_t *metadata; // of texts; may be NULL
    // The file ends with one more tensor, `checksum`: the XXH3-64 of all bytes before it.
    bool sealed;
    xl_bytes contents; // of a file that was read
} xl_safetensors;

xl_status xl_write_safetensors(const char *path, const xl_safetensors *file);
// Maps the file. The format does not align tensors, so copy before reading.
xl_status xl_read_safetensors(xl_arena *arena, const char *path, xl_safetensors *file);
// Reads every byte of a sealed file.
xl_status xl_check_seal(const xl_safetensors *file, const char *path);
// Reads the file, and appends its tensors.
xl_status xl_map_safetensors(xl_arena *arena, const char *path, xl_named_arrays *tensors);

// A shape as a header has it, a list of sizes. The first returns a new reference.
json_t *xl_shape_json(xl_shape shape);
bool xl_shape_from_json(const json_t *sizes, xl_shape *shape);
