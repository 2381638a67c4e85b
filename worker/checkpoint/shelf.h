// A folder of files named step-N.safetensors.
#pragma once

#include "worker/checkpoint/format.h"

typedef XL_LIST(int64_t) xl_steps;

const char *xl_shelf_path(xl_arena *arena, const char *shelf, int64_t step);
// Newest first. A folder that does not exist is empty.
xl_status xl_list_shelf(xl_arena *arena, const char *shelf, xl_steps *steps);
// Creates the folder, checks that it can be written, and removes what a killed save left there.
xl_status xl_prepare_shelf(xl_arena *arena, const char *shelf);
// A file with a suffix is no longer listed. The second call removes all that have this one.
xl_status xl_set_aside(xl_arena *arena, const char *shelf, int64_t step, const char *suffix);
xl_status xl_clear_aside(xl_arena *arena, const char *shelf, const char *suffix);
// Keeps the newest `count`.
void xl_prune_shelf(xl_arena *arena, const char *shelf, int64_t count);

// The newest checkpoint that is whole, with a warning for each damaged one before it. If
// `owned`, those are then renamed, so that they take no good one's place. Fails if all are damaged.
xl_status xl_open_newest_checkpoint(xl_arena *arena, const char *shelf, bool owned,
                                    xl_checkpoint *checkpoint);
