// Writes the safetensors format.
#pragma once

#include "core/array.h"

typedef struct {
    const char *name;
    xl_array array;
} xl_named_array;

xl_status xl_save_safetensors(const char *path, const xl_named_array *tensors, int count);
