// The activation layers, each one of the element-wise functions.
#include "worker/model/layer.h"

typedef struct {
    xl_object object;
    bool inplace;
    int approximate;
    double negative_slope;
} activation;

static const xl_option in_place_options[] = {XL_NO_EFFECT(activation, inplace), {0}};

static const xl_option leaky_options[] = {
    XL_NUMBER(activation, negative_slope, "The slope below zero", .fallback = "0.01"),
    XL_NO_EFFECT(activation, inplace),
    {0},
};

static const xl_option gelu_options[] = {
    XL_CHOICE(activation, approximate, "The exact form, or the one with tanh",
              .words = XL_WORDS("none", "tanh"), .fallback = "none"),
    {0},
};

// `function` is an expression of `self`.
#define DEFINE_ACTIVATION(symbol, name, function, option_table, description)                   \
    static xl_status build_##symbol(const void *layer, xl_graph *graph, xl_tensor **x) {       \
        const activation *self = layer;                                                        \
        *x = xl_op_function(graph, *x, function, self->negative_slope);                        \
        return XL_OK;                                                                          \
    }                                                                                          \
    const xl_layer_type xl_##symbol##_layer = {                                                \
        .component = {&xl_layer_kind, name, .help = (description), .size = sizeof(activation), \
                      .options = (option_table)},                                              \
        .build = build_##symbol}

DEFINE_ACTIVATION(relu, "ReLU", XL_FUNCTION_relu, in_place_options, "Zeroes negative elements");
DEFINE_ACTIVATION(leaky_relu, "LeakyReLU", XL_FUNCTION_leaky_relu, leaky_options,
                  "Shrinks negative elements");
DEFINE_ACTIVATION(gelu, "GELU", self->approximate ? XL_FUNCTION_gelu_tanh : XL_FUNCTION_gelu,
                  gelu_options, "x times the normal distribution function of x");
DEFINE_ACTIVATION(silu, "SiLU", XL_FUNCTION_silu, in_place_options, "x times sigmoid(x)");
DEFINE_ACTIVATION(tanh, "Tanh", XL_FUNCTION_tanh, NULL, "Squashes elements to -1..1");
DEFINE_ACTIVATION(sigmoid, "Sigmoid", XL_FUNCTION_sigmoid, NULL, "Squashes elements to 0..1");
