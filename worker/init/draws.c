// Fills tensors with random values. Each block of four is drawn by itself, so threads change
// nothing.
#include "worker/init/draws.h"

#include <xxhash.h>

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

// For bounds that a normal value seldom meets: uniform values, kept in proportion to the density.
static void draw_narrow_block(xl_initial_values initial, xl_draw draw, uint32_t block,
                              float *values) {
    const double mode = fmax(initial.low, fmin(0, initial.high)) / initial.std;
    const double reach = sqrt(mode * mode + 40); // the density there is e^-20 of the mode's
    const double low = fmax(initial.low / initial.std, -reach);
    const double high = fmin(initial.high / initial.std, reach);
    for (int kept = 0; kept < 4; draw.time++) {
        const xl_random_words words = xl_random_block(draw, block);
        for (int i = 0; i < 4 && kept < 4; i += 2) {
            const double value = low + (high - low) * xl_unit_interval(words.v[i]);
            if (xl_unit_interval(words.v[i + 1]) < exp((mode - value) * (mode + value) / 2))
                values[kept++] = (float)(value * initial.std);
        }
    }
}

// The name, not the place in the model, keys the draws: editing one layer leaves the rest alone.
xl_draw xl_next_fill(xl_fresh_tensor *tensor) {
    const uint64_t name = XXH3_64bits(tensor->name, strlen(tensor->name));
    return (xl_draw){tensor->seed, XL_STREAM_INITIAL_WEIGHTS, (uint32_t)(name >> 32),
                     (uint32_t)name + tensor->fills++};
}

typedef void block_drawer(xl_initial_values initial, xl_draw draw, uint32_t block, float *values);

static void fill(xl_fresh_tensor *tensor, block_drawer *drawer, xl_initial_values initial) {
    const xl_draw draw = xl_next_fill(tensor);
    const int64_t count = xl_elements(tensor->shape);
    const int64_t blocks = count / 4;
#pragma omp parallel for if (blocks > 4096)
    for (int64_t block = 0; block < blocks; block++)
        drawer(initial, draw, (uint32_t)block, tensor->values + 4 * block);
    float last[4];
    drawer(initial, draw, (uint32_t)blocks, last);
    memcpy(tensor->values + 4 * blocks, last, count % 4 * sizeof *last);
}

void xl_fill_as_declared(xl_fresh_tensor *tensor, xl_initial_values initial) {
    fill(tensor, draw_block, initial);
    const int64_t row = xl_elements_from(tensor->shape, 1);
    if (initial.zero_row)
        memset(tensor->values + (initial.zero_row - 1) * row, 0, row * sizeof(float));
}

void xl_fill_uniform(xl_fresh_tensor *tensor, double low, double high) {
    fill(tensor, draw_block, (xl_initial_values){low, high});
}

static void shift(xl_fresh_tensor *tensor, double mean, float low, float high) {
    const int64_t count = xl_elements(tensor->shape);
    for (int64_t i = 0; i < count; i++) {
        const float value = (float)(tensor->values[i] + mean);
        tensor->values[i] = value < low ? low : (value > high ? high : value);
    }
}

void xl_fill_normal(xl_fresh_tensor *tensor, double mean, double std) {
    fill(tensor, draw_block, (xl_initial_values){.std = std});
    if (mean != 0)
        shift(tensor, mean, -INFINITY, INFINITY);
}

void xl_fill_truncated_normal(xl_fresh_tensor *tensor, double mean, double std, double low,
                              double high) {
    const xl_initial_values around_zero = {low - mean, high - mean, std};
    const double share =
        (erf(around_zero.high / std * M_SQRT1_2) - erf(around_zero.low / std * M_SQRT1_2)) / 2;
    // Beyond this many deviations, all of the distribution rounds to the nearer bound.
    const double farthest = 1e6 * std;
    if (low >= high || (float)std == 0 || around_zero.low > farthest ||
        around_zero.high < -farthest)
        xl_fill_uniform(tensor, 0, 0);
    else
        fill(tensor, share > 0.3 ? draw_block : draw_narrow_block, around_zero);
    shift(tensor, mean, (float)low, (float)high);
}
