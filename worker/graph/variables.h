// A model's parameters and buffers, which the training and evaluation graphs share.
//
// They live in one flat block. Trained parameters come first, in the order that the backward pass
// finishes their gradients; gradients and optimizer state use the same offsets.
#pragma once

#include "core/safetensors.h"
#include "worker/graph/heap.h"

// Plugin API:

// With `std`, normal around zero, and cut to the bounds if they differ. Otherwise uniform between
// the bounds, or constant if they are equal.
typedef struct {
    double low, high;
    double std;
    int64_t zero_row; // counted from 1; that entry of the first dimension starts as zeros
} xl_initial_values;

typedef struct {
    const char *name;   // PyTorch's
    const char *alias;  // a second name that files have it under, if it is tied
    xl_shape shape;     // PyTorch's
    xl_dtype dtype;     // XL_F32 (the default), or XL_I64 for a counter
    int64_t interleave; // as a tensor's
    bool is_buffer;     // state that no optimizer updates
    xl_initial_values initial;
    // Lets a large, odd first size be padded with zeros inside, for faster products.
    bool may_pad;

    bool frozen;         // by one of the variables' globs
    int64_t stored_rows; // the first size with its padding

    int index;      // in order of creation
    bool loaded;    // from a file, so it needs no initial values
    int64_t offset; // in floats
    xl_buffer *values;
    xl_buffer *rounded; // in the compute type; the same as `values` in fp32

    const char *layer_type; // the class of the innermost layer that declared it
} xl_variable;

// Internal:

typedef struct xl_variables {
    xl_heap *heap;
    xl_dtype compute_dtype;
    XL_LIST(xl_variable *) all;
    struct json_t *indices;          // into `all`, by name
    int64_t parameters;              // elements of all that are not buffers
    const char *const *frozen_globs; // set before any variable is declared
    int frozen_glob_count;
    // Set by an architecture for the files of its source library: a prefix that names there may
    // lack, and the globs, ending with NULL, of tensors there that are not weights.
    const char *optional_prefix;
    const char *const *ignored_globs;
    const xl_variable *conflict; // that was declared again with another shape or order
    xl_buffer *values, *rounded;
    int64_t
        parameter_floats; // of those that are trained, with padding; set by xl_lay_out_variables
} xl_variables;

xl_variables *xl_variables_new(xl_heap *heap, xl_dtype compute_dtype);
// Finds the variable of that name, or creates it as described.
xl_variable *xl_declare_variable(xl_variables *variables, xl_variable description);
// Fixes the offsets. No variable may be created afterwards.
void xl_lay_out_variables(xl_variables *variables);
int64_t xl_count_parameters(const xl_variables *variables);
int64_t xl_count_trained_parameters(const xl_variables *variables);

// What it takes of the flat block, with all padding: a whole number of an update's blocks.
int64_t xl_stored_floats(const xl_variable *variable);

static inline bool xl_is_trained(const xl_variable *variable) {
    return !variable->is_buffer && !variable->frozen;
}

// Values in host memory, in PyTorch's element order.
xl_status xl_write_variable(const xl_variable *variable, xl_device *device, const void *values);
// Between PyTorch's order and the stored one, for fp32 values in host memory. `name` is for errors.
xl_status xl_reorder(xl_arena *arena, const char *name, int64_t interleave, bool to_device,
                     xl_array *values);
