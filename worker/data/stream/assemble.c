// Takes one sample through its checks and the host's transforms, and into its row of the ring.
#include "worker/data/stream/state.h"

#include <inttypes.h>

static bool wants_targets(const xl_stream *stream) {
    return stream->columns.count > 1;
}

// Whether a column holds the probabilities that mixing makes of class numbers.
static bool spreads(const xl_stream *stream, xl_target_rule rule) {
    return stream->staging.mixes && rule.classes > 1 && xl_elements(stream->collation.target) == 1;
}

static xl_status check_input(const xl_stream *stream, const xl_array *input) {
    const int64_t count = xl_elements(input->shape);
    if (input->dtype != (stream->samples.inputs.dtype == XL_U8 ? XL_U8 : XL_F32))
        return xl_fail(XL_BAD_INPUT, "holds %s, unlike the first sample: save all with one type",
                       xl_dtype_name(input->dtype));
    if (input->dtype == XL_F32 && !xl_all_finite(input->data, count))
        return xl_fail(XL_BAD_INPUT, "holds a NaN or an infinity: fill or drop it");
    for (int use = 0; use < stream->ids.count; use++) {
        const int64_t largest = stream->ids.items[use]->largest_id;
        for (int64_t i = 0; i < count && largest != XL_ANY_ID; i++) {
            const float id = ((const float *)input->data)[i];
            if (id < 0 || id > (float)xl_min(largest, (1 << 24) - 1) || id != floorf(id))
                return xl_fail(XL_BAD_INPUT,
                               "holds token %s, but the model's are 0 to %" PRId64
                               ": correct it, or enlarge the vocabulary",
                               xl_number_text(id).text, largest);
        }
    }
    return XL_OK;
}

// A target that moves has the size of its own image.
static xl_status check_target(const xl_stream *stream, const xl_array *target, xl_shape image) {
    xl_shape expected = stream->collation.target;
    if (stream->moves_targets)
        expected = xl_with_pixels_of(expected, image);
    const xl_array batch = {target->dtype, xl_stacked_shape(1, target->shape), target->data};
    if (!target->data || !xl_same_shape(xl_squeezed_sample(batch.shape),
                                        xl_squeezed_sample(xl_stacked_shape(1, expected))))
        return xl_fail(XL_BAD_INPUT, "has a target of shape %s, not %s: make them the same",
                       xl_shape_text(target->shape).text, xl_shape_text(expected).text);
    const bool checked_at_start = stream->samples.targets.data && !stream->collator;
    for (int i = 1; i < stream->columns.count && !checked_at_start; i++) {
        const xl_target_rule rule = stream->columns.items[i].rule;
        XL_TRY(xl_apply_target_rule(spreads(stream, rule) ? xl_rule_before_mixing(rule) : rule,
                                    &batch, &(int64_t){0}));
    }
    return XL_OK;
}

static float *as_floats(const xl_array *array, xl_image_pool *pool) {
    const int64_t count = xl_elements(array->shape);
    float *values = XL_POOL_ARRAY(pool, float, count);
    if (array->dtype == XL_F32)
        return memcpy(values, array->data, count * sizeof(float));
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)xl_array_value(array, i);
    return values;
}

// Classes must not be interpolated, so they travel as integers.
static xl_image target_as_image(const xl_stream *stream, const xl_array *target, xl_shape image,
                                xl_image_pool *pool) {
    const int64_t count = xl_elements(target->shape);
    const xl_shape planes =
        XL_SHAPE(count / xl_elements_from(image, 1), image.size[1], image.size[2]);
    const bool is_float = target->dtype == XL_F32 || target->dtype == XL_F16 ||
                          target->dtype == XL_BF16 || target->dtype == XL_F64;
    if (is_float && stream->columns.items[1].rule.use != XL_CLASS_NUMBERS)
        return xl_image_from_planes(pool, XL_F32, planes, as_floats(target, pool));
    int32_t *classes = XL_POOL_ARRAY(pool, int32_t, count);
    for (int64_t i = 0; i < count; i++)
        classes[i] = (int32_t)xl_array_value(target, i);
    return xl_image_from_planes(pool, XL_I32, planes, classes);
}

static float *image_as_target(const xl_image *image, xl_image_pool *pool) {
    xl_array planes = {image->dtype, XL_SHAPE(image->channels, image->height, image->width)};
    void *values = xl_pool_take(pool, xl_array_bytes(&planes));
    xl_image_to_planes(image, values);
    planes.data = values;
    return as_floats(&planes, pool);
}

static xl_status fail_input_shape(xl_shape shape, xl_shape expected) {
    return xl_fail(XL_BAD_INPUT,
                   "has shape %s, but another sample has %s: make them the same, or pad sequences "
                   "with collate_fn pad_sequence",
                   xl_shape_text(shape).text, xl_shape_text(expected).text);
}

// `work->image` is set already if the sample is an image file.
static xl_status transform(const xl_stream *stream, const xl_sample *sample, xl_draw draw,
                           const xl_source_part *source, xl_host_sample *work,
                           xl_prepared *prepared) {
    const xl_chain *chain = &stream->chains[sample->variant];
    const xl_shape planned = stream->collation.input;
    const xl_shape shape = source ? XL_SHAPE(work->image.channels, source->height, source->width)
                                  : sample->input.shape;
    const bool as_image = source || chain->on_host;
    if (as_image && stream->samples.reader.inputs_vary
            ? shape.rank != 3 || shape.size[0] != planned.size[0] || xl_elements(shape) == 0
            : !xl_same_shape(shape, planned))
        return fail_input_shape(shape, planned);
    const bool has_dense_target = wants_targets(stream) && stream->moves_targets;
    if (wants_targets(stream))
        XL_TRY(check_target(stream, &sample->target, shape));
    if (has_dense_target)
        work->target = target_as_image(stream, &sample->target, shape, work->pool);
    if (as_image && !source)
        work->image =
            xl_image_from_planes(work->pool, sample->input.dtype, shape, sample->input.data);
    if (as_image && xl_chain_apply(chain, draw, source, work) != XL_OK)
        return xl_fail(XL_BAD_INPUT, "cannot be transformed: %s", xl_error_message());
    *prepared = (xl_prepared){as_image ? NULL : sample->input.data, work->image};
    if (wants_targets(stream))
        prepared->target = has_dense_target ? image_as_target(&work->target, work->pool)
                                            : as_floats(&sample->target, work->pool);
    return XL_OK;
}

static xl_status collate(const xl_stream *stream, xl_sample *sample) {
    if (!wants_targets(stream))
        sample->target = (xl_array){0};
    if (sample->input.shape.rank != stream->collation.input.rank)
        return fail_input_shape(sample->input.shape, stream->collation.input);
    const xl_collator_type *type = (const void *)stream->collator->component;
    return type->collate(stream->collator, &stream->collation, sample);
}

xl_status xl_prepare_sample(const xl_stream *stream, int64_t index, xl_draw draw,
                            xl_workbench *bench, xl_prepared *prepared) {
    xl_reuse_scratch(&bench->scratch);
    xl_clear_pool(bench->pool);
    xl_sample sample;
    xl_host_sample work = {.pool = bench->pool};
    xl_source_part source;
    XL_TRY(xl_fetch_sample(stream, index, draw, bench, &sample, &work.image, &source));
    const bool is_file = work.image.pixels != NULL;
    if (stream->collator && !is_file)
        XL_TRY(xl_name_bad_sample(collate(stream, &sample), &stream->samples, index));
    if (!is_file)
        XL_TRY(xl_name_bad_sample(check_input(stream, &sample.input), &stream->samples, index));
    return xl_name_bad_sample(
        transform(stream, &sample, draw, is_file ? &source : NULL, &work, prepared),
        &stream->samples, index);
}

static const float *mixed_target(const xl_stream *stream, xl_target_rule rule, float weight,
                                 const float *own, const float *partner, xl_image_pool *pool) {
    const int64_t width =
        spreads(stream, rule) ? rule.classes : xl_elements(stream->collation.target);
    float *mixed = XL_POOL_ARRAY(pool, float, width);
    if (spreads(stream, rule)) {
        memset(mixed, 0, width * sizeof(float));
        mixed[(int64_t)*partner] = 1 - weight;
        mixed[(int64_t)*own] += weight;
        return mixed;
    }
    for (int64_t i = 0; i < width; i++)
        mixed[i] = partner[i] * (1 - weight) + own[i] * weight;
    return mixed;
}

static void write_target(const xl_column *column, const float *target, void *row) {
    const xl_target_rule rule = column->rule;
    const int64_t width = (int64_t)(column->row_bytes / sizeof(float));
    int32_t *labels = row;
    if (rule.use == XL_LIKELIEST_CLASSES)
        xl_find_likeliest_classes(&(xl_array){XL_F32, XL_SHAPE(1, rule.classes, width), target},
                                  rule.classes, labels);
    else if (rule.use == XL_CLASS_NUMBERS)
        for (int64_t i = 0; i < width; i++) // a float may have rounded a large ignore_index
            labels[i] = target[i] >= 0 && target[i] < (float)rule.classes
                            ? (int32_t)target[i]
                            : (int32_t)rule.ignore_index;
    else
        memcpy(row, target, column->row_bytes);
}

static void *row_of(const xl_column *column, int64_t row) {
    return (char *)xl_address(column->host) + row * column->row_bytes;
}

void xl_stage_sample(const xl_stream *stream, const xl_prepared *own, const xl_prepared *partner,
                     xl_draw draw, xl_workbench *bench, int64_t row) {
    const xl_column *columns = stream->columns.items;
    const bool mixes = stream->staging.mixes;
    const xl_mix mix = mixes ? xl_chain_draw_mix(stream->chains, draw, bench->pool) : (xl_mix){0};
    const xl_image image =
        mixes ? xl_mix_images(bench->pool, mix, &own->image, &partner->image) : own->image;
    if (own->values)
        memcpy(row_of(columns, row), own->values, columns->row_bytes);
    else
        xl_image_to_planes(&image, row_of(columns, row));
    for (int i = 1; i < stream->columns.count; i++) {
        const float *target = mixes ? mixed_target(stream, columns[i].rule, mix.weight, own->target,
                                                   partner->target, bench->pool)
                                    : own->target;
        write_target(&columns[i], target, row_of(&columns[i], row));
    }
}
