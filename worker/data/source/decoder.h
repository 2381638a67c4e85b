// Reads one field of a source, sample by sample, in the form in which a model gets it.
#pragma once

#include "worker/data/source/source.h"

// Where one column of a table goes among the features.
typedef struct {
    int64_t first;
    int categories; // each has a feature of its own; 0 for numbers
    double fill;
} xl_column_slot;

typedef struct {
    const xl_field *field;
    int64_t count;
    int64_t *starts; // of each piece, and the end
    xl_dtype dtype;
    xl_shape shape;        // of a sample
    bool is_image;         // the pieces hold bytes that stand for 0..1
    bool sizes_vary;       // `shape` is then the first piece's
    bool reads_one_by_one; // some piece does

    int columns; // of the pieces that are tables
    xl_column_slot *slots;
    int ***categories; // [piece][column][the piece's own code]; -1 for an unknown one
    xl_texts classes;
    int **labels; // [piece][the piece's own label]; NULL where they stay as they are

    int64_t channels;
    const double *mean, *deviation; // of each channel; NULL without standardisation
} xl_decoder;

// Checks that the pieces agree. Does not yet know of tables, classes or standardisation.
xl_status xl_open_decoder(xl_arena *arena, const xl_field *field, int64_t count,
                          xl_decoder *decoder);

typedef struct {
    int piece;
    int64_t row;
} xl_place;

xl_place xl_locate(const xl_decoder *decoder, int64_t index);

// The latest sample of a dataset that reads one by one, so that its input and target are read once.
typedef struct {
    xl_sample sample; // the caller sets `scratch`, from which all results are
    const xl_samples *from;
    int64_t row;
} xl_reading;

// Before standardisation.
xl_status xl_decode_values(const xl_decoder *decoder, int64_t index, xl_reading *reading,
                           const double **values);
// `result` has no data for an image that the loader has yet to decode, which is in `reading`.
xl_status xl_decode_sample(const xl_decoder *decoder, int64_t index, xl_reading *reading,
                           xl_array *result);
xl_status xl_check_finite_sample(const xl_piece *piece, int64_t row, const float *values,
                                 int64_t count);

// Visits 0..count-1 in XL_BLOCKS runs, which threads share. The first failure is returned.
enum { XL_BLOCKS = 64 };
typedef xl_status xl_visitor(const void *context, int64_t block, int64_t index,
                             xl_reading *reading);
xl_status xl_visit_samples(int64_t count, xl_visitor *visit, const void *context);
