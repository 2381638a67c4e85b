// Draws layers with random options, as YAML.
#pragma once

#include "tests/unit/support.h"
#include "worker/graph/graph.h"

typedef struct {
    uint32_t seed;
    int64_t throws;
    bool large; // sizes may span several vectors and tiles
} random_dice;

// From 0 up to `count`.
int roll(random_dice *self, int64_t count);
int64_t draw_size(random_dice *self);

// A pattern is a layer whose options are still open; a join's takes several inputs.
const char *draw_pattern(random_dice *self, bool joins_inputs, bool embeds);
// The layer is valid by itself, but may not suit `input`.
const char *draw_layer(random_dice *self, const char *pattern, xl_shape input);
