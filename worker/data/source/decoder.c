// A sample that needs no conversion is passed on in place; any other goes through doubles.
#include "worker/data/source/decoder.h"

#include <inttypes.h>
#include <math.h>

#include "core/numbers.h"
#include "worker/data/files/parallel.h"

// A dataset that is already open has made floats of any bytes that are no image.
static bool holds_images(const xl_field *field, const xl_piece *piece) {
    const xl_array *array = &piece->stored.array;
    return field->name &&
           (piece->samples ? array->dtype == XL_U8
                           : xl_is_image_sample(array->dtype, xl_sample_shape(array->shape)));
}

static xl_status fail_unlike(const xl_piece *piece, const xl_piece *first) {
    const xl_array *own = &piece->stored.array;
    const xl_array *other = &first->stored.array;
    xl_set_error("%s has %s samples of shape %s, but %s has %s ones of shape %s: make them alike",
                 piece->path, xl_dtype_name(own->dtype),
                 xl_shape_text(xl_sample_shape(own->shape)).text, first->path,
                 xl_dtype_name(other->dtype), xl_shape_text(xl_sample_shape(other->shape)).text);
    return piece->owner ? xl_blame(XL_BAD_INPUT, piece->owner, piece->option) : XL_BAD_INPUT;
}

static xl_status join_piece(xl_decoder *self, const xl_piece *piece) {
    const xl_field *field = self->field;
    const xl_shape shape = xl_sample_shape(piece->stored.array.shape);
    const bool is_one_number = !field->name && xl_elements(shape) * xl_elements(self->shape) == 1;
    const bool differs = !xl_same_shape(shape, self->shape) && !is_one_number;
    const bool varies = !piece->stored.array.data && piece->samples->reader.inputs_vary;
    const bool can_be_resized =
        self->is_image && shape.rank == 3 && shape.size[0] == self->shape.size[0];
    const bool may_differ = shape.rank == self->shape.rank && (varies || can_be_resized);
    if (holds_images(field, piece) != self->is_image || (differs && !may_differ))
        return fail_unlike(piece, &field->pieces.items[0]);
    if (!field->name && piece->stored.array.dtype != self->dtype)
        self->dtype = XL_F64;
    self->sizes_vary |= differs || varies;
    self->reads_one_by_one |= !piece->stored.array.data;
    return XL_OK;
}

xl_status xl_open_decoder(xl_arena *arena, const xl_field *field, int64_t count,
                          xl_decoder *decoder) {
    const xl_piece *first = &field->pieces.items[0];
    *decoder = (xl_decoder){field,
                            count,
                            XL_NEW_ARRAY(arena, int64_t, field->pieces.count + 1),
                            first->stored.array.dtype,
                            xl_sample_shape(first->stored.array.shape),
                            holds_images(field, first)};
    if (field->name && !decoder->is_image)
        decoder->dtype = XL_F32;
    for (int i = 0; i < field->pieces.count; i++) {
        const xl_piece *piece = &field->pieces.items[i];
        XL_TRY(join_piece(decoder, piece));
        decoder->starts[i + 1] = decoder->starts[i] + piece->stored.array.shape.size[0];
    }
    return XL_OK;
}

xl_place xl_locate(const xl_decoder *decoder, int64_t index) {
    const int64_t row = xl_selected((xl_selection){.rows = decoder->field->rows}, index);
    int low = 0;
    for (int high = decoder->field->pieces.count; high - low > 1;) {
        const int middle = (low + high) / 2;
        *(decoder->starts[middle] <= row ? &low : &high) = middle;
    }
    return (xl_place){low, row - decoder->starts[low]};
}

// The short rows of a table cannot afford a call.
static inline int64_t width_of(const xl_shape *sample) {
    return sample->rank == 1 ? sample->size[0] : xl_elements(*sample);
}

static xl_status fetch(const xl_decoder *self, xl_place place, xl_reading *reading,
                       xl_array *stored) {
    const xl_piece *piece = &self->field->pieces.items[place.piece];
    const xl_array *array = &piece->stored.array;
    if (piece->columns) { // its rows are always plain
        *stored = (xl_array){XL_F64,
                             {array->shape.rank - 1, {array->shape.size[1]}},
                             (const char *)array->data + place.row * piece->stored.stride};
        return XL_OK;
    }
    if (array->data) {
        *stored = (xl_array){array->dtype, xl_sample_shape(array->shape)};
        void *buffer = NULL;
        XL_TRY(xl_sample_memory(&reading->sample, xl_array_bytes(stored), &buffer));
        stored->data = xl_stored_sample(&piece->stored, place.row, buffer);
        return XL_OK;
    }
    if (reading->from != piece->samples || reading->row != place.row)
        XL_TRY(xl_read_sample(piece->samples, place.row, &reading->sample));
    reading->from = piece->samples;
    reading->row = place.row;
    *stored = self->field->name ? reading->sample.input : reading->sample.target;
    return XL_OK;
}

static void spread_columns(const xl_decoder *self, int piece, const double *cells, double *values) {
    for (int i = 0; i < self->columns; i++) {
        const xl_column_slot *slot = &self->slots[i];
        if (!slot->categories) {
            values[slot->first] = isnan(cells[i]) ? slot->fill : cells[i];
            continue;
        }
        memset(values + slot->first, 0, slot->categories * sizeof *values);
        const int category = self->categories[piece][i][(int)cells[i]];
        if (category >= 0)
            values[slot->first + category] = 1;
    }
}

static void widen(const xl_array *stored, int64_t count, double *values) {
    if (stored->dtype == XL_F64)
        memcpy(values, stored->data, count * sizeof *values);
    else if (stored->dtype == XL_F32)
        for (int64_t i = 0; i < count; i++)
            values[i] = ((const float *)stored->data)[i];
    else
        for (int64_t i = 0; i < count; i++)
            values[i] = xl_array_value(stored, i);
}

static const int *labels_of(const xl_decoder *self, xl_place place) {
    return self->labels ? self->labels[place.piece] : NULL;
}

static xl_status convert(const xl_decoder *self, xl_place place, const xl_array *stored,
                         xl_reading *reading, double **result) {
    const xl_piece *piece = &self->field->pieces.items[place.piece];
    const int64_t count = width_of(self->columns ? &self->shape : &stored->shape);
    XL_TRY(xl_sample_memory(&reading->sample, count * sizeof(double), (void **)result));
    double *values = *result;
    if (self->columns && piece->columns)
        spread_columns(self, place.piece, stored->data, values);
    else
        widen(stored, count, values);
    for (int64_t i = 0; self->is_image && i < count; i++)
        values[i] /= 255;
    const int *labels = labels_of(self, place);
    for (int64_t i = 0; labels && i < count; i++)
        if (values[i] >= 0 && values[i] < piece->classes.count) // else it may be one to ignore
            values[i] = labels[(int)values[i]];
    return XL_OK;
}

static xl_status fail_not_finite(const xl_piece *piece, int64_t row) {
    xl_set_error("sample %" PRId64 " of %s holds a NaN or an infinity: fill or drop it", row,
                 piece->path);
    return piece->owner ? xl_blame(XL_BAD_INPUT, piece->owner, piece->option) : XL_BAD_INPUT;
}

xl_status xl_check_finite_sample(const xl_piece *piece, int64_t row, const float *values,
                                 int64_t count) {
    return xl_all_finite(values, count) ? XL_OK : fail_not_finite(piece, row);
}

xl_status xl_decode_values(const xl_decoder *decoder, int64_t index, xl_reading *reading,
                           const double **values) {
    const xl_place place = xl_locate(decoder, index);
    xl_array stored;
    XL_TRY(fetch(decoder, place, reading, &stored));
    XL_TRY(convert(decoder, place, &stored, reading, (double **)values));
    const int64_t count = width_of(&decoder->shape);
    int bad = 0;
    for (int64_t i = 0; i < count; i++)
        bad |= !isfinite((float)(*values)[i]);
    return bad ? fail_not_finite(&decoder->field->pieces.items[place.piece], place.row) : XL_OK;
}

static void standardize(const xl_decoder *self, int64_t count, double *values) {
    const int64_t plane = count / self->channels;
    if (plane == 1)
        for (int64_t i = 0; i < count; i++)
            values[i] = (values[i] - self->mean[i]) / self->deviation[i];
    else
        for (int64_t channel = 0; channel < self->channels; channel++)
            for (int64_t i = channel * plane; i < (channel + 1) * plane; i++)
                values[i] = (values[i] - self->mean[channel]) / self->deviation[channel];
}

static xl_status convert_fully(const xl_decoder *self, xl_place place, xl_reading *reading,
                               xl_array *sample) {
    double *values = NULL;
    XL_TRY(convert(self, place, sample, reading, &values));
    *sample = (xl_array){self->dtype, self->columns ? self->shape : sample->shape, values};
    const int64_t count = width_of(&sample->shape);
    if (self->mean)
        standardize(self, count, values);
    if (self->dtype == XL_F64)
        return XL_OK;
    float *narrow = NULL;
    XL_TRY(xl_sample_memory(&reading->sample, count * sizeof *narrow, (void **)&narrow));
    for (int64_t i = 0; i < count; i++)
        narrow[i] = (float)values[i];
    sample->data = narrow;
    return XL_OK;
}

xl_status xl_decode_sample(const xl_decoder *decoder, int64_t index, xl_reading *reading,
                           xl_array *result) {
    const xl_place place = xl_locate(decoder, index);
    XL_TRY(fetch(decoder, place, reading, result));
    if (!result->data)
        return XL_OK;
    if (result->dtype != decoder->dtype || decoder->mean || labels_of(decoder, place))
        XL_TRY(convert_fully(decoder, place, reading, result));
    if (!decoder->field->name || result->dtype != XL_F32)
        return XL_OK;
    return xl_check_finite_sample(&decoder->field->pieces.items[place.piece], place.row,
                                  result->data, width_of(&result->shape));
}

typedef struct {
    int64_t count;
    xl_visitor *visit;
    const void *context;
} visiting;

static xl_status visit_block(void *context, int64_t block, xl_scratch_memory *scratch) {
    const visiting *self = context;
    const int64_t end = xl_share_begin(self->count, block + 1, XL_BLOCKS);
    for (int64_t i = xl_share_begin(self->count, block, XL_BLOCKS); i < end; i++) {
        xl_reuse_scratch(scratch);
        XL_TRY(self->visit(self->context, block, i, &(xl_reading){.sample.scratch = scratch}));
    }
    return XL_OK;
}

xl_status xl_visit_samples(int64_t count, xl_visitor *visit, const void *context) {
    return xl_work_in_parallel(XL_BLOCKS, visit_block, &(visiting){count, visit, context});
}
