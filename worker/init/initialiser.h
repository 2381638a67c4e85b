// Initialisers: the entries of the config's `init`. They run on the host, the same on every rank.
#pragma once

#include "core/options.h"
#include "worker/graph/variables.h"

// Plugin API:

extern const xl_kind xl_initialiser_kind;

// The first member of every initialiser's state.
typedef struct {
    xl_object object;
    xl_texts params;
    xl_integers ndim;
} xl_initialiser;

#define XL_INITIALISER_OPTIONS                                                               \
    XL_TEXTS(xl_initialiser, params, "Globs of the names of the parameters to set",          \
             .required = true),                                                              \
        XL_INTEGERS(xl_initialiser, ndim, "Of those, only the ones with so many dimensions", \
                    .range = "[0, 6]")

// A parameter's values, in PyTorch's shape and order. They start as zeros.
typedef struct {
    const char *name;
    xl_shape shape;
    float *values;
    xl_arena *arena; // freed once the values are on the device
    uint64_t seed;
    uint32_t fills; // so far; each draws other numbers
} xl_fresh_tensor;

// The draws depend on the seed, the name and the fills before, and on nothing else.
void xl_fill_uniform(xl_fresh_tensor *tensor, double low, double high);
void xl_fill_normal(xl_fresh_tensor *tensor, double mean, double std);
void xl_fill_truncated_normal(xl_fresh_tensor *tensor, double mean, double std, double low,
                              double high);

typedef struct {
    xl_component component;
    xl_status (*fill)(const void *self, xl_fresh_tensor *tensor);
    int min_ndim, max_ndim; // that it can fill; a maximum of 0 allows any
    // Optional. Refuses other shapes, before any memory is taken.
    xl_status (*check)(const void *self, const char *name, xl_shape shape);
} xl_initialiser_type;

// Internal:

// A number, or the name of a nonlinearity for what `calculate_gain` gives.
extern const xl_option_type xl_gain_option;
extern const char *const xl_nonlinearities[];
#define XL_GAIN(state)                                                                             \
    XL_OPTION(xl_gain_option, double, state, gain,                                                 \
              "Scales the values; a nonlinearity's name gives its gain", .range = XL_NOT_NEGATIVE, \
              .words = xl_nonlinearities, .fallback = "1")

// Checks `init` against the model: every glob matches, and every shape suits its initialiser.
xl_status xl_check_init(xl_objects init, const xl_variables *variables);
// Sets all that are not loaded from a file: by the last entry that matches, or as the layer asks.
xl_status xl_initialise_variables(xl_objects init, const xl_variables *variables, xl_device *device,
                                  uint64_t seed);
