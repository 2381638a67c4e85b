// Shapes, and dense row-major arrays in host memory.
#pragma once

#include <stdint.h>

#include "core/arena.h"
#include "core/dtype.h"
#include "core/text.h"

// Plugin API:

enum { XL_MAX_RANK = 6 };

typedef struct {
    int rank;
    int64_t size[XL_MAX_RANK];
} xl_shape;

#define XL_SHAPE(...) ((xl_shape){XL_COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

// No product of sizes exceeds this, so byte counts cannot overflow and memory checks refuse it.
#define XL_TOO_MANY_ELEMENTS ((int64_t)1 << 48)

// The product of the sizes from dimension `first` on.
int64_t xl_elements_from(xl_shape shape, int first);
int64_t xl_elements(xl_shape shape);
bool xl_same_shape(xl_shape a, xl_shape b);
xl_shape xl_sample_shape(xl_shape batch); // without the first dimension
xl_short_text xl_shape_text(xl_shape shape);

size_t xl_dtype_bytes(xl_dtype dtype);
const char *xl_dtype_name(xl_dtype dtype); // as safetensors spells it

typedef struct {
    xl_dtype dtype;
    xl_shape shape;
    const void *data;
} xl_array;

size_t xl_array_bytes(const xl_array *array);
double xl_array_value(const xl_array *array, int64_t index);
// Converts the array to fp32, unless it is already.
xl_status xl_array_to_f32(xl_arena *arena, xl_array *array, const char *purpose);

// Internal:

// A hash of type, shape and contents: all of a small array, evenly spread blocks of a large one.
uint64_t xl_array_fingerprint(const xl_array *array, uint64_t seed);

bool xl_all_finite(const float *values, int64_t count);
