// A checkpoint file: safetensors with a checksum, and a record of the host's state in its metadata.
#pragma once

#include "core/safetensors.h"

enum { XL_CHECKPOINT_FORMAT = 1 };

typedef struct {
    const char *path; // NULL for no checkpoint
    int64_t step;
    json_t *identity; // of the run that wrote it
    json_t *state;    // each xl_host_state's, by name
    xl_named_arrays tensors;
} xl_checkpoint;

// The arena owns the result.
json_t *xl_checkpoint_metadata(xl_arena *arena, int64_t step, json_t *identity, json_t *state);

// Whether the file claims to be a checkpoint.
bool xl_is_checkpoint(const xl_safetensors *file);
// Verifies every byte. `damaged` tells a file that is broken from one that cannot be read here.
xl_status xl_open_checkpoint(xl_arena *arena, const char *path, xl_checkpoint *checkpoint,
                             bool *damaged);
// The tensors whose names start with `prefix`, without it.
xl_named_arrays xl_checkpoint_part(xl_arena *arena, const xl_checkpoint *checkpoint,
                                   const char *prefix);
