// Opens an array in a .npy, .npz or .safetensors file.
#pragma once

#include "worker/data/stored_array.h"

// Whether the path is that of a .npz or .safetensors file, or FILE:NAME within one.
bool xl_is_array_archive(const char *path);
// An archive's path may end in :NAME. Without one, it gives its only array, or else that called
// `usual_name`. An array over 256 MiB stays mapped, unless it is compressed.
xl_status xl_open_array(xl_arena *arena, const char *path, const char *usual_name,
                        xl_stored_array *stored);
