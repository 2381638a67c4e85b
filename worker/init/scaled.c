// The Xavier and Kaiming initialisers, whose scale follows from the shape, and `calculate_gain`.
#include <ctype.h>
#include <math.h>

#include "worker/init/initialiser.h"

enum { TANH, RELU, LEAKY_RELU, SELU };
enum { FAN_IN, FAN_OUT };

const char *const xl_nonlinearities[] = {"tanh",
                                         "relu",
                                         "leaky_relu",
                                         "selu",
                                         "sigmoid",
                                         "linear",
                                         "conv1d",
                                         "conv2d",
                                         "conv3d",
                                         "conv_transpose1d",
                                         "conv_transpose2d",
                                         "conv_transpose3d",
                                         NULL};

static double gain_of(int nonlinearity, double negative_slope) {
    const double gains[] = {[TANH] = 5.0 / 3,
                            [RELU] = M_SQRT2,
                            [LEAKY_RELU] = sqrt(2 / (1 + negative_slope * negative_slope)),
                            [SELU] = 0.75};
    return nonlinearity < XL_COUNT_OF(gains) ? gains[nonlinearity] : 1;
}

static xl_status parse_gain(xl_arena *arena, const xl_option *option, const xl_node *node,
                            const char *path, void *field) {
    if (!node || node->kind != XL_SCALAR || !isalpha((unsigned char)node->text[0]))
        return xl_number_option.parse(arena, option, node, path, field);
    // Not on the stack: GCC guesses that the call may be to this function, and warns of an overrun.
    int *nonlinearity = XL_NEW(arena, int);
    XL_TRY(xl_choice_option.parse(arena, option, node, path, nonlinearity));
    *(double *)field = gain_of(*nonlinearity, 0.01);
    return XL_OK;
}

static json_t *describe_gain(const xl_option *option, const void *field) {
    return xl_number_option.describe(option, field);
}

const xl_option_type xl_gain_option = {"number", parse_gain, describe_gain};

typedef struct {
    xl_initialiser initialiser;
    double gain, a;
    int mode, nonlinearity;
} scaled;

static const xl_option xavier_options[] = {XL_INITIALISER_OPTIONS, XL_GAIN(scaled), {0}};

static const xl_option kaiming_options[] = {
    XL_INITIALISER_OPTIONS,
    XL_NUMBER(scaled, a, "The negative slope of leaky_relu", .fallback = "0"),
    XL_CHOICE(scaled, mode, "Keeps the variance in the forward pass, or in the backward one",
              .words = XL_WORDS("fan_in", "fan_out"), .fallback = "fan_in"),
    XL_CHOICE(scaled, nonlinearity, "That follows the layer", .words = xl_nonlinearities,
              .fallback = "leaky_relu"),
    {0},
};

static double fan(xl_shape shape, int mode) {
    return (double)shape.size[mode == FAN_IN] * (double)xl_elements_from(shape, 2);
}

static double deviation(const scaled *self, xl_shape shape) {
    if (self->initialiser.object.component->options == xavier_options)
        return self->gain * sqrt(2 / (fan(shape, FAN_IN) + fan(shape, FAN_OUT)));
    return gain_of(self->nonlinearity, self->a) / sqrt(fan(shape, self->mode));
}

static xl_status fill_uniform(const void *initialiser, xl_fresh_tensor *tensor) {
    const double bound = sqrt(3) * deviation(initialiser, tensor->shape);
    xl_fill_uniform(tensor, -bound, bound);
    return XL_OK;
}

static xl_status fill_normal(const void *initialiser, xl_fresh_tensor *tensor) {
    xl_fill_normal(tensor, 0, deviation(initialiser, tensor->shape));
    return XL_OK;
}

#define SCALED(name, text, table, fill)                                                          \
    {{&xl_initialiser_kind, (name), .help = (text), .size = sizeof(scaled), .options = (table)}, \
     (fill),                                                                                     \
     .min_ndim = 2}

const xl_initialiser_type xl_xavier_uniform_values = SCALED(
    "xavier_uniform_", "Uniform, scaled by the inputs and outputs", xavier_options, fill_uniform);
const xl_initialiser_type xl_xavier_normal = SCALED(
    "xavier_normal_", "Normal, scaled by the inputs and outputs", xavier_options, fill_normal);
const xl_initialiser_type xl_kaiming_uniform =
    SCALED("kaiming_uniform_", "Uniform, scaled by the inputs or the outputs", kaiming_options,
           fill_uniform);
const xl_initialiser_type xl_kaiming_normal = SCALED(
    "kaiming_normal_", "Normal, scaled by the inputs or the outputs", kaiming_options, fill_normal);
