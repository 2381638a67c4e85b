// Transforms: those that fuse into the batch gather, and those that run in loader threads.
#pragma once

#include "core/options.h"
#include "worker/data/transforms/image.h"
#include "worker/device/kernels/pixel_moves.h"

// Plugin API:

extern const xl_kind xl_transform_kind;

// The transforms so far, folded into moves of the stored pixels and then one map of each channel:
// (x - centre) * scale.
typedef struct {
    xl_shape sample;
    int64_t channels;
    double *centre, *scale;
    bool in_unit_range; // the values are still an image's 0..1
    xl_moves moves;
    float *fills;    // [XL_MAX_MOVES, channels], as stored values
    bool byte_units; // while in_unit_range, options such as `fill` give them as 0..255
} xl_pipeline;

// Checks that a transform's option has one value for each channel, or one for all.
xl_status xl_check_per_channel(const void *self, const char *option, int count,
                               const xl_pipeline *pipeline);

// What is known of the images at one place in a list of transforms.
typedef struct {
    xl_dtype dtype;
    int32_t channels;
    int32_t height, width; // both 0 where samples may differ in size
    bool in_unit_range;    // the values are an image's 0..1, as bytes always are
    bool byte_units;       // options give the values of bytes as 0..255
} xl_image_form;

// The random numbers of one transform for one sample, whatever the rank or thread. Where chance is
// turned off, as in `predict`, each draw is the middle of its range, and only a certainty happens.
typedef struct xl_dice xl_dice;

bool xl_draw_chance(xl_dice *dice, double probability);
float xl_draw_uniform(xl_dice *dice, double low, double high);
int32_t xl_draw_integer(xl_dice *dice, int32_t low, int32_t end); // below `end`
void xl_draw_normals(xl_dice *dice, float *values, int64_t count);

typedef struct {
    xl_image image;
    xl_image target; // one that moves with the image; its `pixels` are NULL if there is none
    xl_image_pool *pool;
    xl_dice *dice;
    bool byte_units;
} xl_host_sample;

// A transform has `append`, or else `apply`.
typedef struct {
    xl_component component;
    xl_status (*append)(const void *self, xl_pipeline *pipeline);
    // Runs in several threads at once, and replaces the sample's image by a new one.
    xl_status (*apply)(const void *self, xl_host_sample *sample);
    // Optional. Checks the images that `apply` gets, and changes `form` to what it gives.
    xl_status (*check)(const void *self, xl_image_form *form);
    bool random;
    const struct xl_transform_role *role; // of built-in transforms only
} xl_transform_type;
