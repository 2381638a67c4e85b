// The few operations on pixels from which all host transforms are built. They follow the order and
// rounding of torchvision's arithmetic, since a later threshold can magnify a difference of 1.
#pragma once

#include <math.h>

#include "worker/data/transforms/transform.h"

// Compiles a function for each instruction set. The build never contracts this folder's
// arithmetic, and fused operations are spelt fmaf, so all versions give the same bits.
#if defined(__x86_64__) && !defined(__clang__)
#define XL_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define XL_VECTORISED
#endif

XL_INLINE float xl_clamp(float value, float low, float high) {
    value = value < low ? low : value;
    return value > high ? high : value;
}

XL_INLINE float xl_white(const xl_image *image) {
    return image->dtype == XL_U8 ? 255 : 1;
}

XL_INLINE int64_t xl_line_values(const xl_image *image) {
    return (int64_t)image->width * image->channels;
}

// ---- Lines of floats, in the units in which an image stores them (lines.c) ----

void xl_load_line(const xl_image *image, int64_t line, float *values);
// Bytes are clamped, and then cut down to a whole number unless `rounds`.
void xl_store_line(const xl_image *image, int64_t line, const float *values, bool rounds);
// A copy whose stored values are multiplied by `factor`.
xl_image xl_convert_image(xl_image_pool *pool, const xl_image *image, xl_dtype dtype, float factor);
xl_image xl_image_as_bytes(xl_image_pool *pool, xl_image image);
// `sum` has floats.
void xl_add_weighted(const xl_image *sum, const xl_image *image, float weight);
// One pixel of the image's type; zeros if `values` is NULL.
const void *xl_make_pixel(xl_image_pool *pool, const xl_image *image, const float *values);
// sum[i] = the sum over taps of weights[tap] * lines[tap][i].
void xl_weigh_lines(float *sum, const float *const *lines, const float *weights, int taps,
                    int64_t count);

// ---- Moves of whole pixels (moves.c) ----

// A crop, padding or flip whose chances are settled. Index 0 is down, and 1 across.
typedef struct {
    int32_t first[2], outputs[2];
    bool flipped[2];
    xl_edge edge;
} xl_placed_move;

// A negative place gives the pixel `fill`.
void xl_pick_pixels(void *to, const xl_image *from, const int64_t *offsets, int64_t count,
                    const void *fill);
xl_image xl_pick_grid(xl_image_pool *pool, const xl_image *image, const int32_t *const places[2],
                      const int32_t counts[2], const void *fill);
// A copy of the image, with `patch` in that box.
xl_image xl_paste_image(xl_image_pool *pool, const xl_image *image, const xl_image *patch,
                        xl_box box);
// Whether it only cuts a box out of an image of that size.
bool xl_move_is_box(const xl_placed_move *move, int32_t height, int32_t width, xl_box *box);
// Here and below, the target moves too, and `fill` has a stored value for each channel, or is NULL.
void xl_move_sample(xl_host_sample *sample, const xl_placed_move *move, const float *fill);

// ---- Resizing (resize.c) ----

typedef enum { XL_NEAREST, XL_BILINEAR, XL_BICUBIC, XL_NEAREST_EXACT, XL_LANCZOS } xl_resampling;

// Resizes a box of the source, and keeps a window of the result.
typedef struct {
    xl_box box;
    int32_t height, width;
    xl_resampling resampling;
    bool antialias;
    xl_box window;
} xl_cut;

// The part of the source that the window shows.
xl_box xl_cut_reach(const xl_cut *cut);
// The image shows the source at `scale`, from the scaled pixel (top, left) on.
xl_image xl_cut_image(xl_image_pool *pool, const xl_image *image, const xl_cut *cut, double scale,
                      int32_t top, int32_t left);

// ---- Warping (warp.c) ----

// The output pixel (x, y), counted from `origin`, shows the source at matrix * (x, y, 1), where -1
// and 1 are its borders.
typedef struct {
    int32_t height, width;
    float origin[2];
    float matrix[3][3];     // a last row of zeros makes it affine
    const float *shifts[2]; // [height, width], added to each place across and down; may be NULL
    bool bilinear;
    const float *fill;
} xl_warp;

// Angles are in degrees, and places are (x, y) from the image's middle.
typedef struct {
    double angle, scale;
    double shift[2], shear[2], centre[2];
} xl_affine;

xl_warp xl_affine_warp(const xl_image *image, xl_affine affine);
// Anticlockwise. `centre` is (x, y) from the corner, or NULL. Only the image's size is used.
xl_warp xl_rotation_warp(const xl_image *image, double angle, const double *centre, bool expand,
                         bool bilinear);
void xl_warp_sample(xl_host_sample *sample, const xl_warp *warp);

// ---- Filtering (filter.c) ----

// Index 0 is across, and 1 down. A size is odd, and less than twice the image's.
xl_image xl_blur(xl_image_pool *pool, const xl_image *image, const int sizes[2],
                 const double sigmas[2]);

// ---- Colours (colour.c), of images with 1 or 3 channels unless stated ----

typedef void xl_adjustment(xl_host_sample *sample, double amount);

xl_adjustment xl_adjust_brightness, xl_adjust_contrast, xl_adjust_saturation, xl_adjust_hue,
    xl_adjust_sharpness, xl_autocontrast;
// These take any number of channels. A threshold is a stored value.
xl_adjustment xl_posterize, xl_solarize, xl_invert, xl_equalize;
// (x - centre) / divisor for each channel, as `dtype`.
void xl_map_channels(xl_host_sample *sample, const float *centres, const float *divisors,
                     xl_dtype dtype);
void xl_make_grey(xl_host_sample *sample);
// Channel i of the result is channel order[i].
void xl_pick_channels(xl_host_sample *sample, const int32_t *order, int count);
