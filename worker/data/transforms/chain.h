// A list of transforms, split into a host part for loader threads and a tail for the batch gather.
//
// For each sample, a loader thread clears its pool, asks xl_chain_region what to decode, calls
// xl_chain_apply, and copies the image out. If the chain mixes, it does so for the sample's partner
// too, and xl_mix_images combines the two.
#pragma once

#include "worker/data/transforms/transform.h"

typedef struct {
    xl_dtype dtype;  // XL_U8 or XL_F32
    xl_shape shape;  // of one sample; a host part needs [channels, height, width]
    bool sizes_vary; // `shape` is only the first image's
} xl_chain_input;

typedef struct {
    bool on_host; // there is a host part
    bool random;  // in either part
    bool mixes;   // the host part ends with MixUp or CutMix, so targets must become probabilities
    bool moves_pixels; // the host part does, and so those of a dense target
    // What the host part gives for every sample, or else the input. The tail starts from it.
    xl_dtype dtype;
    xl_shape shape;
    xl_pipeline tail;
    const struct xl_host_part *host;
} xl_chain;

// `owner` is blamed, at its option `transform`, if the samples of a batch would differ in size. If
// sizes vary and no transform fixes them, every image must come out as large as the first does.
xl_status xl_plan_chain(xl_arena *arena, const void *owner, xl_objects transforms,
                        xl_chain_input input, xl_chain *chain);

// The list with chance turned off and the shape kept: random crops become central ones, and random
// flips, colours and mixing do nothing.
xl_objects xl_without_chance(xl_arena *arena, xl_objects transforms);
// The list with its first FiveCrop or TenCrop held to one crop. Returns how many that has, or 0.
int xl_with_one_crop(xl_arena *arena, xl_objects transforms, int crop, xl_objects *fixed);

// In what follows, `draw` holds the seed, the step, and the sample's position in the step's total
// batch. Its stream is ignored.

typedef struct {
    xl_box box;   // no other pixel of the source is read
    double scale; // at most 1: the chain shrinks the box by at least this much
} xl_region;

xl_region xl_chain_region(const xl_chain *chain, xl_draw draw, int32_t height, int32_t width,
                          xl_image_pool *pool);

// Where a decoded image, which covers the region at least, lies in its source.
typedef struct {
    int32_t height, width; // of the whole source, unscaled
    double scale;          // of the decoding: 1, or no less than the region's
    int32_t top, left;     // of the image's first pixel, in scaled pixels
} xl_source_part;

// The caller sets the sample's image, pool and, if it is dense, its whole target: XL_F32 is
// interpolated, and integers are classes. It only reads their pixels. `part` is NULL for a whole
// image. The result has the chain's type and shape, which is checked even without a host part. An
// error does not name the sample.
xl_status xl_chain_apply(const xl_chain *chain, xl_draw draw, const xl_source_part *part,
                         xl_host_sample *sample);

// One for a whole step. A sample's partner is the one before it in the total batch, and the first's
// is the last.
typedef struct {
    float weight; // of a sample's own target; its partner's has the rest
    bool pastes;  // the partner's `box`, rather than blending by `weight`
    xl_box box;
} xl_mix;

// Checks the `num_classes` that MixUp and CutMix may state.
xl_status xl_check_mixed_classes(const xl_chain *chain, int64_t classes);
xl_mix xl_chain_draw_mix(const xl_chain *chain, xl_draw draw, xl_image_pool *pool);
// Of two results of xl_chain_apply.
xl_image xl_mix_images(xl_image_pool *pool, xl_mix mix, const xl_image *own,
                       const xl_image *partner);
