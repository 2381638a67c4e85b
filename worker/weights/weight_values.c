// Reads matched tensors out of their mapped files, one at a time, so that memory stays low.
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/memory.h"
#include "worker/weights/weights.h"

// The pages stay in the system's cache, but no longer count against this process.
static void release_pages(const xl_array *array) {
    const size_t before = (uintptr_t)array->data % (size_t)getpagesize();
    madvise((char *)array->data - before, before + xl_array_bytes(array), MADV_DONTNEED);
}

uint64_t xl_weights_fingerprint(const xl_weights_plan *plan) {
    uint64_t hash = 0;
    for (int i = 0; i < plan->matches.count; i++) {
        const xl_weight_match *match = &plan->matches.items[i];
        const char *name = match->variable->name;
        hash = xl_array_fingerprint(&match->saved->array,
                                    XXH3_64bits_withSeed(name, strlen(name), hash));
        release_pages(&match->saved->array);
    }
    return hash;
}

typedef struct {
    const xl_weights *source;
    float *halves; // the value of each F16
} loader;

static float *tabulate_halves(xl_arena *arena) {
    float *halves = XL_NEW_ARRAY(arena, float, UINT16_MAX + 1);
    for (int bits = 0; bits <= UINT16_MAX; bits++)
        halves[bits] = (float)xl_array_value(&(xl_array){XL_F16, {0}, &(uint16_t){bits}}, 0);
    return halves;
}

// Returns whether all are finite.
static bool convert_block(const loader *self, const xl_array *saved, int64_t begin, int64_t end,
                          float *values) {
#define CONVERT(storage, expression)                                                   \
    for (int64_t i = begin; i < end; i++) {                                            \
        storage stored;                                                                \
        memcpy(&stored, (const char *)saved->data + i * sizeof stored, sizeof stored); \
        values[i] = (expression);                                                      \
    }
    if (saved->dtype == XL_BF16)
        CONVERT(uint16_t, xl_from_bf16(stored))
    else if (saved->dtype == XL_F16)
        CONVERT(uint16_t, self->halves[stored])
    else if (saved->dtype == XL_F64)
        CONVERT(double, (float)stored)
    else
        CONVERT(float, stored)
    return xl_all_finite(values + begin, end - begin);
}

static xl_status convert(const loader *self, const xl_named_array *saved, float *values) {
    enum { BLOCK = 8192 }; // checked while it is still in the cache
    const int64_t count = xl_elements(saved->array.shape);
    int finite = 1;
#pragma omp parallel for reduction(& : finite) if (count > 16L * BLOCK)
    for (int64_t begin = 0; begin < count; begin += BLOCK)
        finite &= convert_block(self, &saved->array, begin, xl_min(begin + BLOCK, count), values);
    release_pages(&saved->array);
    if (!finite)
        return xl_fail_option(self->source, NULL,
                              "%s in %s holds a NaN, or a value that is not finite in fp32: use "
                              "other weights, or list it in weights.skip",
                              saved->name, self->source->path);
    return XL_OK;
}

static xl_status check_twin(const loader *self, const xl_weight_match *match) {
    const xl_array *twin = &match->twin->array;
    if (twin->dtype == match->saved->array.dtype &&
        xl_same_shape(twin->shape, match->variable->shape) &&
        memcmp(twin->data, match->saved->array.data, xl_array_bytes(twin)) == 0) {
        release_pages(twin);
        return XL_OK;
    }
    return xl_fail_option(self->source, NULL,
                          "%s and %s differ in %s, but the model ties them: set "
                          "model.tie_word_embeddings=false, or list the second in weights.skip",
                          match->saved->name, match->twin->name, self->source->path);
}

static xl_status load_all(xl_arena *arena, const xl_weights_plan *plan, xl_device *device) {
    int64_t largest = 0;
    loader self = {.source = plan->source};
    for (int i = 0; i < plan->matches.count; i++) {
        largest = xl_max(largest, (int64_t)plan->matches.items[i].variable->values->bytes);
        if (plan->matches.items[i].saved->array.dtype == XL_F16 && !self.halves)
            self.halves = tabulate_halves(arena);
    }
    void *converted = NULL;
    XL_TRY(xl_allocate_pages(arena, largest, "loading the weights", &converted));
    for (int i = 0; i < plan->matches.count; i++) {
        const xl_weight_match *match = &plan->matches.items[i];
        const bool is_counter = match->variable->dtype != XL_F32;
        if (match->twin)
            XL_TRY(check_twin(&self, match));
        if (!is_counter)
            XL_TRY(convert(&self, match->saved, converted));
        XL_TRY(xl_write_variable(match->variable, device,
                                 is_counter ? match->saved->array.data : converted));
    }
    return XL_OK;
}

xl_status xl_load_weights(const xl_weights_plan *plan, xl_device *device) {
    xl_arena *arena = xl_arena_new();
    const xl_status status = plan->source ? load_all(arena, plan, device) : XL_OK;
    xl_arena_free(arena);
    return status;
}
