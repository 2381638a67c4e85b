// Samplers: one order over all ranks, in which any position can be asked for at any time.
#pragma once

#include "worker/data/dataset.h"

// Plugin API:

extern const xl_kind xl_sampler_kind;

typedef struct xl_order {
    const xl_object *sampler;
    int64_t samples; // that the loader has
    int64_t length;  // of an epoch; `samples`, unless the sampler changes it
    void *state;     // the sampler's own
    const xl_samples *data;
    const int64_t *rows; // under a split, where each of the loader's samples is in `data`
} xl_order;

// Consecutive positions of one epoch.
typedef struct {
    uint64_t seed;
    int64_t epoch, first, count;
} xl_positions;

typedef struct {
    xl_component component;
    // Optional. May set the order's length and state.
    xl_status (*open)(const void *self, xl_arena *arena, xl_order *order);
    // Writes the sample at each position. It runs in several threads at once, for any positions in
    // any order, and must depend on nothing but its arguments.
    void (*draw)(const void *self, const xl_order *order, xl_positions at, int64_t *samples);
} xl_sampler_type;

// A shuffle of 0..count-1 for the seed and the epoch. Positions past its end go on with another.
void xl_shuffle_positions(xl_positions at, int64_t count, int64_t *samples);
// Uniform in [0, 1), for the position `at.first + index`.
double xl_position_uniform(xl_positions at, int64_t index);

// The samples' labels, numbered from the lowest.
typedef struct {
    int32_t *of;    // each sample's
    int64_t *sizes; // of each group; may be 0
    int64_t count, lowest;
} xl_label_groups;

// Fails unless each of the loader's samples has one whole number as its target.
xl_status xl_group_labels(xl_arena *arena, const xl_order *order, xl_label_groups *groups);

// Internal:

#define XL_NUM_SAMPLES_OPTION(state)                                                              \
    XL_INTEGER(state, num_samples, "Draws in an epoch; as many as there are samples if left out", \
               .range = "[1, 1e15]")

// Sets `sampler`, which may be NULL for the order of the data or a plain shuffle.
xl_status xl_open_order(xl_arena *arena, const xl_object *sampler, xl_order *order);
// Gives places in the data. `order` may be NULL for the `samples` first.
void xl_order_rows(const xl_order *order, bool shuffle, int64_t samples, xl_positions at,
                   int64_t *rows);
