// Draws the values that variables start from.
#include <xxhash.h>

#include "core/memory.h"
#include "core/random.h"
#include "worker/graph/variables.h"

// Box and Muller's transform: two words give two independent normal values.
static void draw_normal(xl_random_words words, float std, float *values) {
    for (int i = 0; i < 4; i += 2) {
        const float radius = std * sqrtf(-2 * logf(1 - xl_unit_interval(words.v[i])));
        const float angle = 2 * (float)M_PI * xl_unit_interval(words.v[i + 1]);
        values[i] = radius * cosf(angle);
        values[i + 1] = radius * sinf(angle);
    }
}

static void draw_block(xl_initial_values initial, xl_draw draw, uint32_t block, float *values) {
    const xl_random_words words = xl_random_block(draw, block);
    if (initial.std == 0) {
        for (int i = 0; i < 4; i++)
            values[i] =
                (float)(initial.low + (initial.high - initial.low) * xl_unit_interval(words.v[i]));
        return;
    }
    draw_normal(words, (float)initial.std, values);
    for (int i = 0; i < 4 && initial.low < initial.high; i++)
        for (xl_draw again = draw; values[i] < initial.low || values[i] > initial.high;) {
            float others[4];
            again.time++;
            draw_normal(xl_random_block(again, block), (float)initial.std, others);
            values[i] = others[i];
        }
}

// The name, not the place in the model, keys the draws: editing one layer leaves the rest alone.
static xl_status initialise(xl_arena *arena, const xl_variable *variable, xl_device *device,
                            uint64_t seed) {
    const uint64_t name = XXH3_64bits(variable->name, strlen(variable->name));
    const xl_draw draw = {seed, XL_STREAM_INITIAL_WEIGHTS, (uint32_t)(name >> 32), (uint32_t)name};
    const int64_t blocks = xl_divide_up(xl_elements(variable->shape), 4);
    void *memory = NULL;
    XL_TRY(xl_allocate_pages(arena, blocks * 4 * sizeof(float), variable->name, &memory));
    float *values = memory;
#pragma omp parallel for if (blocks > 4096)
    for (int64_t block = 0; block < blocks; block++)
        draw_block(variable->initial, draw, (uint32_t)block, values + 4 * block);
    const int64_t row = xl_elements_from(variable->shape, 1);
    if (variable->initial.zero_row)
        memset(values + (variable->initial.zero_row - 1) * row, 0, row * sizeof *values);
    return xl_write_variable(variable, device, values);
}

xl_status xl_initialise_variables(const xl_variables *variables, xl_device *device, uint64_t seed) {
    xl_status status = XL_OK;
    for (int i = 0; i < variables->all.count && status == XL_OK; i++) {
        const xl_variable *variable = variables->all.items[i];
        const xl_initial_values initial = variable->initial;
        if (variable->loaded || (initial.low == 0 && initial.high == 0 && initial.std == 0))
            continue; // device memory starts zeroed
        xl_arena *arena = xl_arena_new();
        status = initialise(arena, variable, device, seed);
        xl_arena_free(arena);
    }
    return status;
}
