// Finds the tensors that a `weights` path stands for.
#pragma once

#include "core/safetensors.h"
#include "worker/weights/weights_option.h"

// The path is a safetensors file, an index of shards, a folder with either, or a sweep's folder.
// `run` is NULL unless a run has written the file, and it is still in that run's folder.
xl_status xl_locate_weights(xl_arena *arena, const char *path, const char **file, const char **run);
// If a run's settings
// or a Hugging Face config.json disagree with `model`, that is an error if strict, or else a note.
xl_status xl_open_weight_files(xl_arena *arena, const xl_weights *source, const xl_object *model,
                               xl_named_arrays *tensors, xl_texts *notes);
