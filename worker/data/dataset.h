// Datasets and their transforms.
#pragma once

#include "core/array.h"
#include "core/options.h"
#include "worker/device/kernels/pixel_moves.h"

// Plugin API:

extern const xl_kind xl_dataset_kind, xl_transform_kind;

// An open dataset. Both arrays start with the number of samples.
typedef struct {
    xl_array inputs; // XL_U8 for images, whose 0..255 stand for 0..1; otherwise XL_F32
    xl_array targets;
    const char *targets_source; // for errors
    // Set by datasets of token windows, whose two arrays then have shapes, [samples, length], but
    // no data.
    const struct xl_token_windows *tokens;
    const char *inputs_source; // for errors; may be NULL
    xl_texts classes;          // their names, if the dataset has any
} xl_samples;

// The first member of every dataset's state.
typedef struct {
    xl_object object;
    xl_objects transform;
} xl_dataset;

#define XL_DATASET_OPTIONS \
    XL_OBJECTS(xl_dataset, transform, "Applied to each input, in order", .kind = &xl_transform_kind)

typedef struct {
    xl_component component;
    xl_status (*open)(const void *self, xl_arena *arena, xl_samples *samples);
} xl_dataset_type;

// The transforms so far, folded into moves of the stored pixels and then one map of each channel:
// (x - centre) * scale.
typedef struct {
    xl_shape sample;
    int64_t channels;
    double *centre, *scale;
    bool in_unit_range; // the values are still an image's 0..1
    xl_moves moves;
    float *fills; // [XL_MAX_MOVES, channels], as stored values
} xl_pipeline;

// Checks that a transform's option has one value for each channel, or one for all.
xl_status xl_check_per_channel(const void *self, const char *option, int count,
                               const xl_pipeline *pipeline);

typedef struct {
    xl_component component;
    xl_status (*append)(const void *self, xl_pipeline *pipeline);
} xl_transform_type;
