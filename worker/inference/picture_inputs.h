// Pictures to predict, in files or in folders.
#pragma once

#include "worker/inference/new_inputs.h"

// Replaces each folder among the paths with the pictures in and below it, in a dataset's order.
xl_status xl_expand_folders(xl_arena *arena, xl_texts *paths);
// By its content or else, so that another format gets its own advice, by its name.
bool xl_is_picture_file(const char *path);
// For a run with one input.
xl_status xl_read_picture_inputs(xl_arena *arena, const xl_input_record *record,
                                 xl_new_inputs *inputs);
