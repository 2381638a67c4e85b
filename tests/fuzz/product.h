// Takes a parser's result on to the code that uses it.
#pragma once

#include "worker/task/session.h"

// The YAML is the target's own, and must be valid.
const xl_experiment *experiment_of(xl_arena *arena, const char *yaml);
xl_device *open_cpu(xl_arena *arena);
// Opens the dataset as training does, and reads and decodes a few samples.
void check_dataset(xl_arena *arena, const char *yaml);
