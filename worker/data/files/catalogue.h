// The index of a dataset whose samples are files, in class folders or in tar shards. One rank makes
// it, as one block of bytes that the others use as it is.
#pragma once

#include <sys/stat.h>

#include "worker/data/dataset.h"

typedef struct {
    int64_t offset, target_offset; // in a shard; the second is 0 where a label is the target
    uint32_t bytes, target_bytes;
    uint32_t key; // where its name is in the catalogue's text
    int32_t group, label;
    bool doubtful; // by its name or size alone, so it is opened at once
} xl_entry;

typedef struct {
    const char *key; // its path in its class folder, or its name in its shard
    xl_entry entry;  // without `key` and `group`
} xl_found_sample;

// One class folder or one shard, which one thread lists.
typedef struct {
    const char *name; // of the class, or the shard's path
    xl_arena *arena;
    XL_LIST(xl_found_sample) samples;
    uint64_t stamp; // changes when any of its files is touched
} xl_group;

typedef struct {
    const char *root; // of the class folders; NULL for shards
    xl_texts groups;
    bool skip_damaged;
    xl_status (*list)(const void *dataset, xl_group *group);
} xl_catalogue_source;

#define XL_SKIP_DAMAGED_OPTION(state)                                                            \
    XL_FLAG(state, skip_damaged,                                                                 \
            "Decodes every image at the first start, and leaves out and counts those that fail", \
            .fallback = "false", .neutral = true)

void xl_stamp_group(xl_group *group, const struct stat *file);
// A size as an entry holds it. One that is cut short is past the limit anyway.
uint32_t xl_entry_bytes(int64_t bytes);
xl_status xl_make_catalogue(const void *dataset, xl_catalogue_source source, xl_arena *arena,
                            xl_bytes *index);

typedef struct {
    int64_t samples, groups;
    uint64_t fingerprint;
    xl_dtype input_dtype, target_dtype; // these four are the first sample's
    xl_shape input, target;
} xl_catalogue_header;

typedef struct {
    const char *root;
    xl_catalogue_header *header;
    xl_entry *entries;
    const char *text;
    xl_texts groups;
} xl_catalogue;

xl_catalogue *xl_unpack_catalogue(xl_arena *arena, const char *root, xl_bytes index);
// Sets all of `samples` but its classes. `labels` has one for each group; NULL keeps the entries'.
xl_status xl_open_catalogue(const xl_catalogue *catalogue, const int32_t *labels, xl_arena *arena,
                            xl_samples *samples);
// Without `targets`.
xl_samples xl_catalogue_inputs(const xl_catalogue *catalogue);

// Opens files to complete the header, and to drop damaged entries if that is asked for.
xl_status xl_survey_catalogue(xl_catalogue *catalogue, bool skip_damaged, uint64_t stamp);

// Reads `bytes` from `offset`, or the whole file if that is negative, into the sample's memory.
xl_status xl_read_part_of_file(const char *path, int64_t offset, size_t bytes, xl_sample *sample,
                               xl_bytes *contents);
