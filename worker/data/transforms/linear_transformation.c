// LinearTransformation: (flattened image - mean) times a matrix, as for whitening.
#include <inttypes.h>

#include "worker/data/npy.h"
#include "worker/data/transforms/role.h"

typedef struct {
    const char *path;
    xl_array array;
} array_file;

static xl_status read_floats(xl_arena *arena, array_file *file) {
    XL_TRY(xl_read_npy(arena, file->path, &file->array));
    XL_TRY(xl_array_to_f32(arena, &file->array, file->path));
    if (!xl_all_finite(file->array.data, xl_elements(file->array.shape)))
        return xl_fail(XL_BAD_INPUT, "%s holds a value that is not finite: compute it again",
                       file->path);
    return XL_OK;
}

static xl_status parse_file(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field) {
    array_file *file = field;
    XL_TRY(xl_path_option.parse(arena, option, node, path, &file->path));
    if (node && read_floats(arena, file) != XL_OK)
        return xl_fail_at(node->origin, path, "%s", xl_error_message());
    return XL_OK;
}

static json_t *describe_file(const xl_option *option, const void *field) {
    return xl_path_option.describe(option, &((const array_file *)field)->path);
}

// As for a dataset, the content counts, and the path does not.
static xl_status identify_file(xl_arena *arena, const void *field, const char *path,
                               json_t *identity) {
    const uint64_t fingerprint = xl_array_fingerprint(&((const array_file *)field)->array, 0);
    json_object_set_new(identity, path, json_string(xl_format(arena, "%016" PRIx64, fingerprint)));
    return XL_OK;
}

static const xl_option_type file_option = {"path", parse_file, describe_file, identify_file};

typedef struct {
    xl_object object;
    array_file transformation_matrix, mean_vector;
} linear;

static const xl_option options[] = {
    XL_OPTION(file_option, array_file, linear, transformation_matrix,
              "A .npy file of [D, D], where D is channels x height x width", .required = true),
    XL_OPTION(file_option, array_file, linear, mean_vector, "A .npy file of [D], subtracted first",
              .required = true),
    {0},
};

static xl_status check(const void *transform, xl_image_form *form) {
    const linear *self = transform;
    const xl_shape matrix = self->transformation_matrix.array.shape;
    const xl_shape mean = self->mean_vector.array.shape;
    const int64_t size = form->height ? xl_elements(xl_form_shape(form)) : xl_elements(mean);
    if (!xl_same_shape(matrix, XL_SHAPE(size, size)) || !xl_same_shape(mean, XL_SHAPE(size)))
        return xl_fail_option(self, NULL,
                              "the matrix has shape %s and the mean %s, but images of %" PRId64
                              " values need [D, D] and [D] with that D: compute them for this size",
                              xl_shape_text(matrix).text, xl_shape_text(mean).text, size);
    form->dtype = XL_F32;
    form->in_unit_range = false;
    return XL_OK;
}

static xl_status apply(const void *transform, xl_host_sample *sample) {
    const linear *self = transform;
    const xl_image image = xl_image_as_floats(sample->pool, sample->image);
    const xl_shape shape = XL_SHAPE(image.channels, image.height, image.width);
    const int64_t size = xl_elements(shape);
    float *values = XL_POOL_ARRAY(sample->pool, float, size);
    xl_image_to_planes(&image, values);
    const float **rows = XL_POOL_ARRAY(sample->pool, const float *, size);
    for (int64_t i = 0; i < size; i++) {
        values[i] -= ((const float *)self->mean_vector.array.data)[i];
        rows[i] = (const float *)self->transformation_matrix.array.data + i * size;
    }
    float *product = XL_POOL_ARRAY(sample->pool, float, size);
    xl_weigh_lines(product, rows, values, (int)size, size);
    sample->image = xl_image_from_planes(sample->pool, XL_F32, shape, product);
    return XL_OK;
}

const xl_transform_type xl_linear_transformation = {
    .component = {&xl_transform_kind, "LinearTransformation",
                  .help = "Multiplies the flattened image by a matrix, as for whitening",
                  .size = sizeof(linear), .options = options},
    .apply = apply,
    .check = check,
};
