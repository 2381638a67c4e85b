// Fits each channel's mean and deviation, in sums whose order no thread count changes.
#include <inttypes.h>
#include <math.h>

#include "core/memory.h"
#include "worker/data/source/fitting.h"

typedef struct {
    const xl_decoder *decoder;
    xl_selection training;
    int64_t channels, plane;
    double *origin; // a value of each channel, so that a large mean cannot swamp the variance
    double *sums;   // [XL_BLOCKS, 2, channels]
} moments;

static int64_t count_channels(xl_shape sample) {
    return sample.rank ? sample.size[0] : 1;
}

static xl_status take_origin(const void *context, int64_t block, int64_t index,
                             xl_reading *reading) {
    const moments *self = context;
    const double *values = NULL;
    XL_TRY(xl_decode_values(self->decoder, xl_selected(self->training, index), reading, &values));
    for (int64_t channel = 0; channel < self->channels; channel++)
        self->origin[channel] = values[channel * self->plane];
    return XL_OK;
}

static inline void add_value(double offset, double *sum, double *squares) {
    *sum += offset;
    *squares += offset * offset;
}

static xl_status add_sample(const void *context, int64_t block, int64_t index,
                            xl_reading *reading) {
    const moments *self = context;
    const double *values = NULL;
    XL_TRY(xl_decode_values(self->decoder, xl_selected(self->training, index), reading, &values));
    double *sums = self->sums + 2 * self->channels * block;
    double *squares = sums + self->channels;
    const int64_t channels = self->channels;
    if (self->plane == 1) // as a loop that vectorises
        for (int64_t i = 0; i < channels; i++)
            add_value(values[i] - self->origin[i], &sums[i], &squares[i]);
    else
        for (int64_t channel = 0; channel < channels; channel++)
            for (int64_t i = 0; i < self->plane; i++)
                add_value(*values++ - self->origin[channel], &sums[channel], &squares[channel]);
    return XL_OK;
}

// As scikit-learn's StandardScaler: the population's deviation, and 1 for a constant.
static void record_moments(const moments *self, json_t *means, json_t *deviations) {
    const double count = (double)self->training.count * (double)self->plane;
    for (int64_t channel = 0; channel < self->channels; channel++) {
        double first = 0;
        double second = 0;
        for (int64_t block = 0; block < XL_BLOCKS; block++) {
            first += self->sums[2 * block * self->channels + channel];
            second += self->sums[(2 * block + 1) * self->channels + channel];
        }
        const double variance = (second - first * first / count) / count;
        json_array_append_new(means, json_real(self->origin[channel] + first / count));
        json_array_append_new(deviations, json_real(variance > 0 ? sqrt(variance) : 1));
    }
    for (int i = 0; i < self->decoder->columns; i++) { // categories stay 0 or 1
        const xl_column_slot *slot = &self->decoder->slots[i];
        for (int64_t at = slot->first; at < slot->first + slot->categories; at++) {
            json_array_set_new(means, at, json_real(0));
            json_array_set_new(deviations, at, json_real(1));
        }
    }
}

static xl_status check_arrays(const xl_decoder *decoder, const void *dataset) {
    if (!decoder->reads_one_by_one && !decoder->sizes_vary)
        return XL_OK;
    xl_set_error("only arrays and tables of one shape can be standardised: use Normalize instead");
    return dataset ? xl_blame(XL_BAD_INPUT, dataset, "standardize") : XL_BAD_INPUT;
}

xl_status xl_fit_moments(xl_arena *arena, const xl_decoder *decoder, xl_selection training,
                         json_t *record) {
    const void *dataset = decoder->field->standardized_by;
    if (!dataset)
        return XL_OK;
    if (decoder->classes.count)
        return xl_fail_option(dataset, "standardize", "the targets are classes: remove `targets`");
    XL_TRY(check_arrays(decoder, dataset));
    if (xl_elements(decoder->shape) == 0)
        return xl_fail_option(dataset, "standardize",
                              "the samples of %s have no values: save it again",
                              decoder->field->pieces.items[0].path);
    const int64_t channels = count_channels(decoder->shape);
    moments self = {decoder, training, channels, xl_elements(decoder->shape) / channels};
    XL_TRY(xl_allocate_pages(arena, (2 * XL_BLOCKS + 1) * channels * sizeof(double),
                             "standardisation", (void **)&self.origin));
    self.sums = self.origin + channels;
    XL_TRY(xl_visit_samples(1, take_origin, &self));
    XL_TRY(xl_visit_samples(training.count, add_sample, &self));
    json_object_set_new(record, "mean", json_array());
    json_object_set_new(record, "std", json_array());
    record_moments(&self, json_object_get(record, "mean"), json_object_get(record, "std"));
    return XL_OK;
}

const double *xl_record_numbers(xl_arena *arena, const json_t *record, const char *name) {
    const json_t *list = json_object_get(record, name);
    double *numbers = list ? XL_NEW_ARRAY(arena, double, json_array_size(list)) : NULL;
    for (size_t i = 0; list && i < json_array_size(list); i++)
        numbers[i] = json_number_value(json_array_get(list, i));
    return numbers;
}

xl_status xl_apply_moments(xl_arena *arena, const json_t *record, xl_decoder *decoder) {
    const xl_field *field = decoder->field;
    const int64_t channels = (int64_t)json_array_size(json_object_get(record, "mean"));
    if (!channels && field->standardized_by)
        return xl_fail_option(field->standardized_by, "standardize",
                              "is fitted to the training data, whose %s are not standardised: set "
                              "it there",
                              field->name ? "inputs" : "targets");
    if (!channels)
        return XL_OK;
    XL_TRY(check_arrays(decoder, NULL));
    if (channels != count_channels(decoder->shape) ||
        channels != (int64_t)json_array_size(json_object_get(record, "std")))
        return xl_fail(XL_BAD_INPUT,
                       "%s has samples of shape %s, but the training data was standardised over "
                       "%" PRId64 " features or channels: give it the same shape",
                       field->pieces.items[0].path, xl_shape_text(decoder->shape).text, channels);
    decoder->channels = channels;
    decoder->mean = xl_record_numbers(arena, record, "mean");
    decoder->deviation = xl_record_numbers(arena, record, "std");
    decoder->dtype = XL_F32;
    return XL_OK;
}
