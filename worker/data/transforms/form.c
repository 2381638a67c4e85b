// Follows the type and size of images through transforms, before any pixel is read.
#include <inttypes.h>

#include "worker/data/transforms/role.h"

// Stands for an unknown size. It is larger than any crop or padding.
enum { ANY_SIZE = 1 << 20 };

const xl_transform_role xl_geometric_role = {.geometric = true};

const xl_transform_type *xl_type_of_transform(const void *transform) {
    return (const xl_transform_type *)((const xl_object *)transform)->component;
}

const xl_transform_role *xl_role_of(const void *transform) {
    static const xl_transform_role none = {0};
    const xl_transform_role *role = xl_type_of_transform(transform)->role;
    return role ? role : &none;
}

xl_objects xl_inner_transforms(const void *transform) {
    return xl_role_of(transform)->choose ? ((const xl_container *)transform)->transforms
                                         : (xl_objects){0};
}

xl_image_form xl_form_of(const xl_host_sample *sample) {
    const xl_image *image = &sample->image;
    const bool bytes = image->dtype == XL_U8;
    return (xl_image_form){image->dtype, image->channels,        image->height,
                           image->width, .in_unit_range = bytes, bytes && sample->byte_units};
}

xl_shape xl_form_shape(const xl_image_form *form) {
    return XL_SHAPE(form->channels, form->height, form->width);
}

xl_pipeline xl_form_pipeline(const xl_image_form *form) {
    return (xl_pipeline){
        form->height ? xl_form_shape(form) : XL_SHAPE(form->channels, ANY_SIZE, ANY_SIZE),
        form->channels, .in_unit_range = form->in_unit_range, .byte_units = form->byte_units};
}

size_t xl_pipeline_bytes(const xl_pipeline *pipeline) {
    return pipeline->channels * (2 * sizeof(double) + XL_MAX_MOVES * sizeof(float));
}

static double stored_unit(xl_dtype stored) {
    return stored == XL_U8 ? 1.0 / 255 : 1;
}

void xl_begin_pipeline(xl_pipeline *pipeline, xl_dtype stored, void *memory) {
    pipeline->centre = memset(memory, 0, xl_pipeline_bytes(pipeline));
    pipeline->scale = pipeline->centre + pipeline->channels;
    pipeline->fills = (float *)(pipeline->scale + pipeline->channels);
    for (int64_t i = 0; i < pipeline->channels; i++)
        pipeline->scale[i] = stored_unit(stored);
}

bool xl_pipeline_maps_values(const xl_pipeline *pipeline, xl_dtype stored) {
    bool maps = stored == XL_U8 && !pipeline->in_unit_range;
    for (int64_t i = 0; i < pipeline->channels; i++)
        maps |= pipeline->centre[i] != 0 || pipeline->scale[i] != stored_unit(stored);
    return maps;
}

xl_status xl_check_per_channel(const void *self, const char *option, int count,
                               const xl_pipeline *pipeline) {
    if (count == 1 || count == pipeline->channels)
        return XL_OK;
    const bool any_size = pipeline->sample.rank == 3 && pipeline->sample.size[1] == ANY_SIZE;
    return xl_fail_option(self, option,
                          "has %d values, but samples%s%s have %" PRId64
                          " channel(s): give one value for each, or one for all",
                          count, any_size ? "" : " of shape ",
                          any_size ? "" : xl_shape_text(pipeline->sample).text, pipeline->channels);
}

static xl_status check_appended(const xl_object *transform, xl_image_form *form) {
    xl_pipeline pipeline = xl_form_pipeline(form);
    xl_arena *arena = xl_arena_new();
    xl_begin_pipeline(&pipeline, form->dtype, xl_alloc(arena, xl_pipeline_bytes(&pipeline)));
    const xl_status status = xl_type_of_transform(transform)->append(transform, &pipeline);
    if (xl_pipeline_maps_values(&pipeline, form->dtype))
        form->dtype = XL_F32;
    xl_arena_free(arena);
    XL_TRY(status);
    form->in_unit_range = pipeline.in_unit_range;
    if (!form->height && xl_max(pipeline.sample.size[1], pipeline.sample.size[2]) > ANY_SIZE / 2)
        return XL_OK;
    form->height = (int32_t)pipeline.sample.size[1];
    form->width = (int32_t)pipeline.sample.size[2];
    return XL_OK;
}

xl_status xl_check_transform(const xl_object *transform, xl_image_form *form) {
    const xl_transform_type *type = xl_type_of_transform(transform);
    if (type->append && !type->apply)
        XL_TRY(check_appended(transform, form));
    else if (type->check)
        XL_TRY(type->check(transform, form));
    form->byte_units &= form->dtype == XL_U8;
    return xl_check_image_size(transform, form->channels, form->height, form->width);
}

xl_status xl_merge_forms(const void *self, xl_image_form *form, xl_image_form other) {
    if (form->channels != other.channels)
        return xl_fail_option(self, NULL,
                              "gives some images %d channel(s) and others %d: make them the same, "
                              "for example with Grayscale's num_output_channels",
                              form->channels, other.channels);
    if (form->height != other.height || form->width != other.width)
        form->height = form->width = 0;
    form->dtype = form->dtype == other.dtype ? form->dtype : XL_F32;
    form->in_unit_range &= other.in_unit_range;
    form->byte_units &= other.byte_units;
    return XL_OK;
}

xl_status xl_forget_size(const void *self, xl_image_form *form) {
    form->height = form->width = 0;
    return XL_OK;
}

xl_status xl_check_image_size(const void *self, int64_t channels, int64_t height, int64_t width) {
    const xl_shape shape = XL_SHAPE(channels, height, width);
    if (xl_elements(shape) <= INT32_MAX)
        return XL_OK;
    return xl_fail_option(self, NULL,
                          "would give an image of shape %s, but one must stay below 2^31 elements: "
                          "ask for a smaller size",
                          xl_shape_text(shape).text);
}

xl_status xl_check_colours(const void *self, xl_image_form *form) {
    if (form->channels == 1 || form->channels == 3)
        return XL_OK;
    return xl_fail_option(self, NULL,
                          "%s takes grey or RGB images, but these have %d channels: remove it, or "
                          "save the data as [channels, height, width] with 1 or 3",
                          ((const xl_object *)self)->component->name, form->channels);
}
