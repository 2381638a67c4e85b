// Shape arithmetic and element conversion.
#include "core/array.h"

#include <inttypes.h>
#include <math.h>
#include <stdckdint.h>
#include <stdio.h>
#include <xxhash.h>

#include "core/fingerprint.h"
#include "core/memory.h"
#include "core/numbers.h"

int64_t xl_elements_from(xl_shape shape, int first) {
    int64_t product = 1;
    for (int i = first; i < shape.rank; i++)
        if (ckd_mul(&product, product, shape.size[i]) || product > XL_TOO_MANY_ELEMENTS)
            product = XL_TOO_MANY_ELEMENTS;
    return product;
}

int64_t xl_elements(xl_shape shape) {
    return xl_elements_from(shape, 0);
}

bool xl_same_shape(xl_shape a, xl_shape b) {
    return a.rank == b.rank && memcmp(a.size, b.size, a.rank * sizeof *a.size) == 0;
}

xl_shape xl_sample_shape(xl_shape batch) {
    xl_shape sample = {.rank = batch.rank - 1};
    memcpy(sample.size, batch.size + 1, sample.rank * sizeof *sample.size);
    return sample;
}

xl_short_text xl_shape_text(xl_shape shape) {
    xl_short_text result = {"["};
    size_t used = 1;
    for (int i = 0; i < shape.rank; i++)
        used += snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64, i ? ", " : "",
                         shape.size[i]);
    snprintf(result.text + used, sizeof result.text - used, "]");
    return result;
}

static double from_f16(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    const double sign = bits >> 15 ? -1 : 1;
    if (exponent == 31)
        return fraction ? NAN : sign * INFINITY;
    return sign * (exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24));
}

// name, storage, conversion
#define DTYPES(X)                   \
    X(F32, float, (double))         \
    X(BF16, uint16_t, xl_from_bf16) \
    X(F16, uint16_t, from_f16)      \
    X(F64, double, (double))        \
    X(U8, uint8_t, (double))        \
    X(I8, int8_t, (double))         \
    X(U16, uint16_t, (double))      \
    X(I16, int16_t, (double))       \
    X(U32, uint32_t, (double))      \
    X(I32, int32_t, (double))       \
    X(U64, uint64_t, (double))      \
    X(I64, int64_t, (double))       \
    X(BOOL, uint8_t, (double))

#define DEFINE_READER(name, storage, convert)                    \
    static double read_##name(const void *data, int64_t index) { \
        return convert(((const storage *)data)[index]);          \
    }
DTYPES(DEFINE_READER)

#define DESCRIBE(name, storage, convert) [XL_##name] = {#name, sizeof(storage), read_##name},
static const struct {
    const char *name;
    size_t bytes;
    double (*read)(const void *data, int64_t index);
} dtypes[XL_DTYPE_COUNT] = {DTYPES(DESCRIBE)};

size_t xl_dtype_bytes(xl_dtype dtype) {
    return dtypes[dtype].bytes;
}

const char *xl_dtype_name(xl_dtype dtype) {
    return dtypes[dtype].name;
}

size_t xl_array_bytes(const xl_array *array) {
    return (size_t)xl_elements(array->shape) * xl_dtype_bytes(array->dtype);
}

double xl_array_value(const xl_array *array, int64_t index) {
    return dtypes[array->dtype].read(array->data, index);
}

xl_status xl_array_to_f32(xl_arena *arena, xl_array *array, const char *purpose) {
    if (array->dtype == XL_F32)
        return XL_OK;
    const int64_t count = xl_elements(array->shape);
    void *memory = NULL;
    XL_TRY(xl_allocate_pages(arena, count * sizeof(float), purpose, &memory));
    float *values = memory;
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)xl_array_value(array, i);
    *array = (xl_array){XL_F32, array->shape, values};
    return XL_OK;
}

uint64_t xl_fingerprint_blocks(const xl_array *array, uint64_t seed, xl_block_reader *read,
                               void *context) {
    enum { BLOCKS = 4096, BLOCK_BYTES = XL_FINGERPRINT_BLOCK_BYTES };
    const char *dtype = xl_dtype_name(array->dtype);
    uint64_t hash = XXH3_64bits_withSeed(dtype, strlen(dtype), seed);
    hash = XXH3_64bits_withSeed(array->shape.size, array->shape.rank * sizeof(int64_t), hash);
    const int64_t bytes = (int64_t)xl_array_bytes(array);
    const int64_t stride = xl_max(BLOCK_BYTES, xl_divide_up(bytes, BLOCKS));
    for (int64_t at = 0; at < bytes; at += stride) {
        const int64_t size = xl_min(BLOCK_BYTES, bytes - at);
        hash = XXH3_64bits_withSeed(read(context, at, size), size, hash);
    }
    return hash;
}

static const void *block_in_place(void *data, int64_t offset, int64_t bytes) {
    return (const char *)data + offset;
}

uint64_t xl_array_fingerprint(const xl_array *array, uint64_t seed) {
    return xl_fingerprint_blocks(array, seed, block_in_place, (void *)array->data);
}

bool xl_all_finite(const float *values, int64_t count) {
    int bad = 0;
    for (int64_t i = 0; i < count; i++)
        bad |= !isfinite(values[i]);
    return !bad;
}
