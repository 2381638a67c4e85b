// The config's `sweep` section, which only `explaunch sweep` acts on.
#pragma once

#include "core/options.h"

enum { XL_GRID_SEARCH, XL_RANDOM_SEARCH, XL_HALVING_SEARCH };
enum { XL_MAX_TRIALS = 10000 };

typedef struct {
    xl_object object;
    int method;
    int64_t trials, seed;
    const char *monitor;
    int mode;
    int64_t reduction_factor;
    int64_t ranks_per_trial, threads_per_rank;
} xl_sweep_settings;

extern const xl_component xl_sweep_section;
