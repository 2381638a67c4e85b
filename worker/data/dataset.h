// Datasets and their transforms.
#pragma once

#include "core/array.h"
#include "core/options.h"
#include "worker/data/transforms/transform.h"

// Plugin API:

extern const xl_kind xl_dataset_kind;

// One sample, as a reader gives it. Its arrays lack the dataset's first dimension.
typedef struct {
    xl_array input;  // with the type of the dataset's inputs
    xl_bytes image;  // instead of `input`: a JPEG or PNG file's contents, for the loader to decode
    xl_array target; // of any type; not needed if the dataset's `targets` have data
    int variant;     // which of the dataset's `variants` applies to it
    struct xl_scratch_memory *scratch;
} xl_sample;

// Memory that lasts until the loader is done with the sample. Not zeroed.
xl_status xl_sample_memory(xl_sample *sample, size_t bytes, void **memory);

// Gives samples one by one. Any number of threads call it at once, in any order, and an index must
// always give the same sample.
typedef struct {
    const void *state;
    xl_status (*read)(const void *state, int64_t index, xl_sample *sample);
    // Optional. Says where a sample is, such as its file, for errors.
    const char *(*name)(const void *state, int64_t index, xl_arena *arena);
    uint64_t fingerprint; // of the content, never of a path: identifies the run
    bool inputs_vary;     // in size; `inputs.shape` is then that of some sample
} xl_reader;

// An open dataset. Both arrays start with the number of samples.
typedef struct xl_samples {
    xl_array inputs; // XL_U8 for images, whose 0..255 stand for 0..1; otherwise XL_F32
    xl_array targets;
    const char *targets_source; // for errors
    // Set by datasets of token windows, whose two arrays then have shapes, [samples, length], but
    // no data.
    const struct xl_token_windows *tokens;
    const char *inputs_source; // for errors; may be NULL
    xl_texts classes;          // their names, if the dataset has any
    // With `reader.read`, `inputs` has a type and a shape but no data. So has `targets`, unless
    // they are known without reading the samples, as labels usually are.
    xl_reader reader;
    // For a dataset made of others: their lists of transforms, one of which comes before its own.
    XL_LIST(xl_objects) variants;
    // An object of what was fitted to the training data, which the run keeps; may be NULL.
    json_t *fitted;
    // Set before `open`, unless this is the training data. May hold only `classes` and `fitted`.
    const struct xl_samples *training;
    const struct xl_arrangement *arrangement; // of built-in datasets only
} xl_samples;

// The first member of every dataset's state.
typedef struct {
    xl_object object;
    xl_objects transform;
    xl_bytes index; // what `scan` found
} xl_dataset;

#define XL_DATASET_OPTIONS \
    XL_OBJECTS(xl_dataset, transform, "Applied to each input, in order", .kind = &xl_transform_kind)

struct xl_collector;
struct xl_source;

typedef struct {
    xl_component component;
    xl_status (*open)(const void *self, xl_arena *arena, xl_samples *samples);
    // Optional. Comes before `open`, on one rank for the whole job; all get a copy of `index`.
    xl_status (*scan)(const void *self, xl_arena *arena, xl_bytes *index);
    // Of built-in datasets only.
    xl_status (*collect)(const void *self, struct xl_collector *collector,
                         struct xl_source *source);
} xl_dataset_type;

// For a dataset that holds others. `training` may be NULL.
xl_status xl_open_dataset(const xl_dataset *dataset, xl_arena *arena, const xl_samples *training,
                          xl_samples *samples);
// These three serve arrays and readers alike. This one sets `target` too.
xl_status xl_read_sample(const xl_samples *samples, int64_t index, xl_sample *sample);
const char *xl_sample_name(const xl_samples *samples, int64_t index, xl_arena *arena);
uint64_t xl_samples_fingerprint(const xl_samples *samples);

// Internal:

// These put the sample's name before the message of a failed `status`; the second adds the remedy
// for a damaged image.
xl_status xl_name_bad_sample(xl_status status, const xl_samples *samples, int64_t index);
xl_status xl_blame_picture(xl_status status, const xl_samples *samples, int64_t index);

xl_array xl_array_row(const xl_array *array, int64_t index);
xl_shape xl_stacked_shape(int64_t count, xl_shape sample);

// Collective. Has rank 0 scan for the datasets anywhere under `section`, which may be NULL. Any
// other dataset scans for itself when it is opened.
xl_status xl_share_scans(xl_arena *arena, const xl_object *section);
