// What the built-in transforms share: their roles in a chain, and checks of their options.
#pragma once

#include "worker/data/transforms/chain.h"
#include "worker/data/transforms/dice.h"

typedef struct xl_transform_role {
    bool is_move;   // `append` adds one crop or flip
    bool geometric; // `apply` or `cut` moves the target too
    bool converts;  // between bytes and floats, or only between Python's types
    bool in_order;  // a container that applies all its transforms as they are listed
    bool picks_one; // a container that applies at most one of its transforms
    // Instead of `apply`, so that a decoder can learn what is needed. Leaves the window unset.
    xl_cut (*cut)(const void *self, xl_dice *dice, int32_t height, int32_t width);
    // Of a container: lists the transforms to apply, and returns their number.
    int (*choose)(const void *self, xl_dice *dice, int32_t *order);
    xl_mix (*mix)(const void *self, xl_dice *dice, int32_t height, int32_t width);
} xl_transform_role;

// The first member of a container's state.
typedef struct {
    xl_object object;
    xl_objects transforms;
} xl_container;

extern const xl_transform_type xl_identity_transform;
extern const xl_transform_role xl_geometric_role;

const xl_transform_type *xl_type_of_transform(const void *transform);
// Never NULL.
const xl_transform_role *xl_role_of(const void *transform);
// Empty unless it is a container.
xl_objects xl_inner_transforms(const void *transform);
// Finds names that the registry does not list: those left out, and `Identity`, which a layer has.
xl_status xl_find_other_transform(const char *name, const xl_component **component);

// ---- Forms (form.c) ----

xl_image_form xl_form_of(const xl_host_sample *sample);
xl_shape xl_form_shape(const xl_image_form *form);
// Without its arrays: enough for checks.
xl_pipeline xl_form_pipeline(const xl_image_form *form);
// Makes `pipeline` change nothing. `memory` has xl_pipeline_bytes.
size_t xl_pipeline_bytes(const xl_pipeline *pipeline);
void xl_begin_pipeline(xl_pipeline *pipeline, xl_dtype stored, void *memory);
bool xl_pipeline_maps_values(const xl_pipeline *pipeline, xl_dtype stored);
// Checks any transform's input, and changes `form` to its output.
xl_status xl_check_transform(const xl_object *transform, xl_image_form *form);
// What holds for images of either form.
xl_status xl_merge_forms(const void *self, xl_image_form *form, xl_image_form other);
// Where the size of an output depends on chance, or on an input's unknown size.
xl_status xl_forget_size(const void *self, xl_image_form *form);
#define xl_fail_not_image(self, sample)                                                 \
    xl_fail_option(self, NULL,                                                          \
                   "%s takes samples of shape [channels, height, width], but gets %s: " \
                   "remove it, or save the data with that shape",                       \
                   ((const xl_object *)(self))->component->name, xl_shape_text(sample).text)
xl_status xl_check_image_size(const void *self, int64_t channels, int64_t height, int64_t width);
// Grey or RGB.
xl_status xl_check_colours(const void *self, xl_image_form *form);

// ---- Options (shared_options.c) ----

#define XL_CHANCE_OPTION(state, chance) \
    XL_NUMBER(state, p, "Chance that it is applied", .range = "[0, 1]", .fallback = (chance))
#define XL_FILL_OPTION(state, ...)                                                              \
    XL_NUMBERS(state, fill, "What new pixels hold: one value for each channel, or one for all", \
               __VA_ARGS__)
#define XL_SIZE_OPTION(state)                                                                      \
    XL_INTEGERS(state, size, "Height and width of the output", .length = 2, .range = "[1, 65536]", \
                .required = true)
// In the order of xl_resampling, with the numbers and enumerators that recipes also use.
#define XL_WARP_WORDS "nearest 0 InterpolationMode.NEAREST", "bilinear 2 InterpolationMode.BILINEAR"
#define XL_WARP_OPTION(state, word)                                               \
    XL_CHOICE(state, interpolation, "How pixels are sampled", .fallback = (word), \
              .words = XL_WORDS(XL_WARP_WORDS))

// Values of pixels, such as `fill`, against the channels and units of the images. None is fine.
xl_status xl_check_pixel_values(const void *self, const char *option, xl_numbers values,
                                const xl_pipeline *pipeline);
xl_status xl_check_fill(const void *self, xl_numbers fill, const xl_image_form *form);
// As the sample's image stores them, one for each channel. NULL if there are none.
const float *xl_stored_values(const xl_host_sample *sample, xl_numbers values);

// [low, high], or one number that is the distance to both ends. None is fine.
xl_status xl_check_range(const void *self, const char *option, xl_numbers range);
// The low end is no less than `least`.
float xl_draw_around(xl_dice *dice, xl_numbers range, double centre, double least);
// A box's (width, height), by its share of `area` and the logarithm of width over height.
void xl_draw_sides(xl_dice *dice, double area, xl_numbers scale, xl_numbers ratio, double sides[2]);
// At any place in an image of that size.
xl_box xl_draw_place(xl_dice *dice, int32_t height, int32_t width, xl_box box);
// Uniform in [low, high], with the rounding of a draw from [0, 1) that is then stretched.
float xl_draw_along(xl_dice *dice, xl_numbers range);

xl_status xl_check_pair(const void *self, const char *option, int count);
// Whether xl_blur can take those sizes.
xl_status xl_check_blur(const void *self, const char *option, const int sizes[2],
                        const xl_image_form *form);
