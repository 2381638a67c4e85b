// Writes device tensors to a file on a thread of rank 0, while training goes on.
#pragma once

#include "worker/checkpoint/entries.h"

typedef struct xl_saver xl_saver;

typedef struct xl_save xl_save;
struct xl_save {
    xl_arena *arena; // owns what the rest points to; the saver takes it over
    const char *path;
    xl_entries entries;
    int64_t step;     // for the error if a value is not finite
    json_t *metadata; // optional
    bool sealed;      // with a checksum
    FILE *sync_first; // optional: a flushed stream that must be durable before the file is
    // The caller waits for the save before the tensors change, so the CPU's need no copy.
    bool awaited;
    // Optional. Runs on the saver's thread once the file is safe.
    void (*then)(const xl_save *save);
    const void *context;
};

xl_saver *xl_open_saver(xl_device *device);
// Comes with no step in flight. Collective if an entry is sharded; otherwise only rank 0 need call.
// Waits for the previous save, and returns its failure.
xl_status xl_start_saving(xl_saver *self, xl_save save);
// Returns the failure of the save that it waited for.
xl_status xl_wait_for_saver(xl_saver *self);
// Never waits.
bool xl_saver_has_failed(const xl_saver *self);
// The longest that a save has taken; 0 before the first has ended.
double xl_longest_save(const xl_saver *self);
