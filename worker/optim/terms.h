// Composing an optimizer's update from arithmetic on one element of the parameters.
#pragma once

#include "worker/device/kernels/composed_update.h"

// Plugin API:

// An fp32 value that an update computes for each element.
typedef struct {
    int index;
} xl_term;

// An optimizer replaces `weight`, and the states that it keeps, with their new values.
typedef struct {
    xl_term weight;
    xl_term gradient;                      // the step's mean, clipped; negated by `maximize`
    xl_term state[XL_MAX_OPTIMIZER_SLOTS]; // each starts at zero
    struct xl_expression *expression;
    bool overflowed;
} xl_update;

xl_term xl_term_constant(xl_update *update, double value);
// One of the 32 floats that the optimizer's `scalars` writes before each step.
xl_term xl_term_scalar(xl_update *update, int index);
// As xl_op_function.
xl_term xl_term_function(xl_update *update, xl_term x, xl_function function, double parameter);
xl_term xl_term_add(xl_update *update, xl_term a, xl_term b);
xl_term xl_term_subtract(xl_update *update, xl_term a, xl_term b);
xl_term xl_term_multiply(xl_update *update, xl_term a, xl_term b);
xl_term xl_term_divide(xl_update *update, xl_term a, xl_term b);
xl_term xl_term_maximum(xl_update *update, xl_term a, xl_term b);
// 1 where a > b, else 0.
xl_term xl_term_greater(xl_update *update, xl_term a, xl_term b);

// Internal:

enum { XL_MAX_UPDATE_SCALARS = XL_OPTIMIZER_SCALAR_BYTES / sizeof(float) };

xl_update xl_begin_update(xl_expression *expression);
// Returns how many states the update keeps.
int xl_end_update(const xl_update *update);
