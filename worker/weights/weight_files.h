// Finds the tensors that a `weights` path stands for.
#pragma once

#include "core/options.h"
#include "core/safetensors.h"

// `path` is a safetensors file, an index of shards, or a folder with either. A Hugging Face
// config.json that disagrees with `model` is an error if `strict`, and otherwise a note.
xl_status xl_open_weight_files(xl_arena *arena, const char *path, bool strict,
                               const xl_object *model, xl_named_arrays *tensors, xl_texts *notes);
