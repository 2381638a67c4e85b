// The initialisers that ignore the shape: constants, and the uniform and normal distributions.
#include "worker/init/initialiser.h"

typedef struct {
    xl_initialiser initialiser;
    double val, a, b, mean, std;
} plain;

#define MEAN_AND_STD                                       \
    XL_NUMBER(plain, mean, "The centre", .fallback = "0"), \
        XL_NUMBER(plain, std, "The standard deviation", .range = XL_NOT_NEGATIVE, .fallback = "1")
#define BOUNDS(low, high)                                      \
    XL_NUMBER(plain, a, "The lower bound", .fallback = (low)), \
        XL_NUMBER(plain, b, "The upper bound", .fallback = (high))

static const xl_option no_options[] = {XL_INITIALISER_OPTIONS, {0}};
static const xl_option constant_options[] = {
    XL_INITIALISER_OPTIONS, XL_NUMBER(plain, val, "The value", .required = true), {0}};
static const xl_option uniform_options[] = {XL_INITIALISER_OPTIONS, BOUNDS("0", "1"), {0}};
static const xl_option normal_options[] = {XL_INITIALISER_OPTIONS, MEAN_AND_STD, {0}};
static const xl_option truncated_options[] = {
    XL_INITIALISER_OPTIONS, MEAN_AND_STD, BOUNDS("-2", "2"), {0}};

static xl_status settle_ones(void *initialiser, xl_arena *arena) {
    ((plain *)initialiser)->val = 1;
    return XL_OK;
}

static xl_status settle_bounds(void *initialiser, xl_arena *arena) {
    const plain *self = initialiser;
    if (self->a > self->b)
        return xl_fail_option(self, "a", "%g is above the upper bound b, %g", self->a, self->b);
    return XL_OK;
}

static xl_status fill_constant(const void *initialiser, xl_fresh_tensor *tensor) {
    const float value = (float)((const plain *)initialiser)->val;
    const int64_t count = xl_elements(tensor->shape);
    for (int64_t i = 0; i < count; i++)
        tensor->values[i] = value;
    return XL_OK;
}

static xl_status fill_uniform(const void *initialiser, xl_fresh_tensor *tensor) {
    const plain *self = initialiser;
    xl_fill_uniform(tensor, self->a, self->b);
    return XL_OK;
}

static xl_status fill_normal(const void *initialiser, xl_fresh_tensor *tensor) {
    const plain *self = initialiser;
    xl_fill_normal(tensor, self->mean, self->std);
    return XL_OK;
}

static xl_status fill_truncated(const void *initialiser, xl_fresh_tensor *tensor) {
    const plain *self = initialiser;
    xl_fill_truncated_normal(tensor, self->mean, self->std, self->a, self->b);
    return XL_OK;
}

#define PLAIN(name, text, table, check)                                             \
    {&xl_initialiser_kind, (name),           .help = (text), .size = sizeof(plain), \
     .options = (table),   .settle = (check)}

const xl_initialiser_type xl_zeros = {PLAIN("zeros_", "All 0", no_options, NULL), fill_constant};
const xl_initialiser_type xl_ones = {PLAIN("ones_", "All 1", no_options, settle_ones),
                                     fill_constant};
const xl_initialiser_type xl_constant_values = {
    PLAIN("constant_", "All one value", constant_options, NULL), fill_constant};
const xl_initialiser_type xl_uniform_values = {
    PLAIN("uniform_", "Uniform between two bounds", uniform_options, settle_bounds), fill_uniform};
const xl_initialiser_type xl_normal_values = {PLAIN("normal_", "Normal", normal_options, NULL),
                                              fill_normal};
const xl_initialiser_type xl_truncated_normal = {
    PLAIN("trunc_normal_", "Normal, but only between two bounds", truncated_options, settle_bounds),
    fill_truncated};
