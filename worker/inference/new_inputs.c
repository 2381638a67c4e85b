// Brings each file to the form in which the run's dataset held its inputs, and joins them.
#include "worker/inference/new_inputs.h"

#include <inttypes.h>

#include "core/memory.h"
#include "worker/data/npy.h"
#include "worker/data/stored_array.h"

xl_status xl_fail_input_shape(const char *path, xl_shape shape, const xl_input_record *record) {
    return xl_fail(XL_BAD_INPUT,
                   "%s has shape %s, but the run's samples have shape %s: save one sample of that "
                   "shape, or several stacked along a new first dimension",
                   path, xl_shape_text(shape).text, xl_shape_text(record->stored).text);
}

// Adds the first dimension to a single sample, and the channel to grey images that lack it.
static xl_status shape_as_batch(const char *path, const xl_input_record *record, xl_shape *shape) {
    const xl_shape sample = record->stored;
    const bool lacks_channel =
        sample.rank == 3 && sample.size[0] == 1 && (shape->rank == 2 || shape->rank == 3);
    const int given_rank = sample.rank - lacks_channel;
    if ((shape->rank != given_rank && shape->rank != given_rank + 1) || xl_elements(*shape) == 0)
        return xl_fail_input_shape(path, *shape, record);
    xl_shape batch = {sample.rank + 1, {shape->rank > given_rank ? shape->size[0] : 1, 1}};
    for (int i = 1; i <= given_rank; i++)
        batch.size[batch.rank - i] = shape->size[shape->rank - i];
    *shape = batch;
    return XL_OK;
}

static const char *objection(const xl_input_record *record, float value) {
    if (!isfinite(value))
        return "fill or drop it";
    if (record->is_image && (value < 0 || value > 1))
        return "the run's images are uint8, which stands for 0 to 1, so save it as uint8 or "
               "scale it to that range";
    if (record->is_tokens && (value < 0 || value != floorf(value)))
        return "the model takes token numbers";
    return NULL;
}

static xl_status read_file(xl_arena *arena, const char *path, const xl_input_record *record,
                           xl_array *values) {
    XL_TRY(xl_read_npy(arena, path, values));
    XL_TRY(shape_as_batch(path, record, &values->shape));
    if (xl_is_image_sample(values->dtype, xl_sample_shape(values->shape)))
        return record->is_image ? XL_OK
                                : xl_fail(XL_BAD_INPUT,
                                          "%s is uint8, but the run's inputs were floats: save it "
                                          "as floats on their scale",
                                          path);
    XL_TRY(xl_array_to_f32(arena, values, path));
    const int64_t count = xl_elements(values->shape);
    for (int64_t i = 0; i < count; i++) {
        const float value = ((const float *)values->data)[i];
        const char *remedy = objection(record, value);
        if (remedy)
            return xl_fail(XL_BAD_INPUT, "sample %" PRId64 " of %s holds %g: %s",
                           i / xl_elements_from(values->shape, 1), path, value, remedy);
    }
    return XL_OK;
}

// A file is let go once it is copied, since a process may only map so many.
static xl_status append_file(const char *path, const xl_input_record *record,
                             const xl_new_inputs *inputs, char **end, int64_t *count) {
    xl_arena *arena = xl_arena_new();
    const xl_array *all = &inputs->values;
    xl_array part = {0};
    xl_status status = read_file(arena, path, record, &part);
    if (status == XL_OK &&
        (part.dtype != all->dtype || (*end && part.shape.size[0] != *count) ||
         !xl_same_shape(xl_sample_shape(part.shape), xl_sample_shape(all->shape))))
        status =
            xl_fail(XL_BAD_INPUT,
                    "%s has %s samples of shape %s, but %s has %s ones of shape %s: make them "
                    "the same, or predict them separately",
                    path, xl_dtype_name(part.dtype),
                    xl_shape_text(xl_sample_shape(part.shape)).text, inputs->files.items[0],
                    xl_dtype_name(all->dtype), xl_shape_text(xl_sample_shape(all->shape)).text);
    *count = part.shape.size[0];
    if (status == XL_OK && *end)
        *end = mempcpy(*end, part.data, xl_array_bytes(&part));
    xl_arena_free(arena);
    return status;
}

xl_status xl_read_plain_inputs(xl_arena *arena, const xl_input_record *record,
                               xl_new_inputs *inputs) {
    const xl_texts files = inputs->files;
    xl_array *all = &inputs->values;
    XL_TRY(read_file(arena, files.items[0], record, all));
    inputs->counts[0] = all->shape.size[0];
    if (files.count == 1)
        return XL_OK;
    char *end = NULL; // the first round only counts
    for (int i = 1; i < files.count; i++) {
        XL_TRY(append_file(files.items[i], record, inputs, &end, &inputs->counts[i]));
        all->shape.size[0] += inputs->counts[i];
    }
    XL_TRY(xl_allocate_pages(arena, xl_array_bytes(all), "joining the inputs", (void **)&end));
    all->data = end;
    for (int i = 0; i < files.count; i++)
        XL_TRY(append_file(files.items[i], record, inputs, &end, &inputs->counts[i]));
    return XL_OK;
}
