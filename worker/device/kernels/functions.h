// Element-wise functions. Each is a value and a slope, both of the input, and a line in the list.
#pragma once

#include "worker/device/kernels/helpers.h"

// Plugin API:

#define XL_FUNCTIONS(X) \
    X(relu)             \
    X(leaky_relu)       \
    X(gelu)             \
    X(gelu_tanh)        \
    X(silu)             \
    X(tanh)             \
    X(sigmoid)          \
    X(square)           \
    X(abs)              \
    X(sqrt)             \
    X(exp)              \
    X(log)              \
    X(scale)            \
    X(shift)

#define XL_FUNCTION_ID(name) XL_FUNCTION_##name,
typedef enum { XL_NO_FUNCTION, XL_FUNCTIONS(XL_FUNCTION_ID) XL_FUNCTION_COUNT } xl_function;

// Internal:

typedef struct {
    xl_function function;
    float parameter;
} xl_activation;

// Grid: batch x elements of one sample. `y` may overwrite `x`.
typedef struct {
    const void *x;
    void *y;
    int64_t width;
    xl_activation activation;
} xl_function_args;

#ifdef XL_LANES

// The compiler drops whichever half a kernel does not use.
typedef struct {
    xl_pack value, slope;
} xl_point;

#define XL_FUNCTION(name) XL_INLINE xl_point xl_##name##_at(xl_pack x, float parameter)

XL_INLINE xl_point xl_make_point(xl_pack value, xl_pack slope) {
    const xl_point point = {value, slope};
    return point;
}

XL_INLINE xl_pack xl_logistic(xl_pack x) {
    return xl_splat(1) / (xl_exp(x * -1.0F) + 1.0F);
}

XL_FUNCTION(relu) {
    return xl_make_point(xl_relu(x), xl_relu_gradient(x, xl_splat(1)));
}

XL_FUNCTION(leaky_relu) {
    const xl_pack slope = xl_select(x > xl_splat(0), xl_splat(1), xl_splat(parameter));
    return xl_make_point(x * slope, slope);
}

XL_FUNCTION(abs) {
    const xl_pack sign = xl_select(x < xl_splat(0), xl_splat(-1), xl_relu_at(x, 0).slope);
    return xl_make_point(x * sign, sign);
}

// The normal distribution's tail is Abramowitz and Stegun's 26.2.17, within 7.5e-8, which shares
// its exponential with the slope.
XL_FUNCTION(gelu) {
    const xl_pack density = xl_exp(x * x * -0.5F) * 0.39894228F;
    const xl_pack t = xl_splat(1) / (xl_abs_at(x, 0).value * 0.2316419F + 1.0F);
    const xl_pack series =
        ((((t * 1.330274429F - 1.821255978F) * t + 1.781477937F) * t - 0.356563782F) * t +
         0.319381530F) *
        t;
    const xl_pack tail = density * series;
    const xl_pack below = xl_select(x < xl_splat(0), tail, xl_splat(1) - tail);
    return xl_make_point(x * below, below + x * density);
}

// (1 + tanh(u)) / 2 is logistic(2u).
XL_FUNCTION(gelu_tanh) {
    const float gain = 1.5957691216F; // 2 sqrt(2 / pi)
    const float cubic = 0.044715F;
    const xl_pack gate = xl_logistic(x * (x * x * (gain * cubic) + gain));
    const xl_pack inner_slope = x * x * (3 * gain * cubic) + gain;
    return xl_make_point(x * gate, gate + x * gate * (xl_splat(1) - gate) * inner_slope);
}

XL_FUNCTION(silu) {
    const xl_pack gate = xl_logistic(x);
    return xl_make_point(x * gate, gate + x * gate * (xl_splat(1) - gate));
}

// Near zero the logistic form cancels, so the series takes over.
XL_FUNCTION(tanh) {
    const xl_pack squared = x * x;
    const xl_pack series =
        x * (((squared * (-17.0F / 315) + 2.0F / 15) * squared - 1.0F / 3) * squared + 1.0F);
    const xl_pack value =
        xl_select(squared < xl_splat(0.04F), series, xl_logistic(x * 2.0F) * 2.0F - 1.0F);
    return xl_make_point(value, xl_splat(1) - value * value);
}

XL_FUNCTION(sigmoid) {
    const xl_pack value = xl_logistic(x);
    return xl_make_point(value, value * (xl_splat(1) - value));
}

XL_FUNCTION(square) {
    return xl_make_point(x * x, x * 2.0F);
}

XL_FUNCTION(sqrt) {
    return xl_make_point(xl_sqrt(x), xl_splat(0.5F) / xl_sqrt(x));
}

XL_FUNCTION(exp) {
    return xl_make_point(xl_exp(x), xl_exp(x));
}

XL_FUNCTION(log) {
    return xl_make_point(xl_logarithm(x), xl_splat(1) / x);
}

XL_FUNCTION(scale) {
    return xl_make_point(x * parameter, xl_splat(parameter));
}

XL_FUNCTION(shift) {
    return xl_make_point(x + parameter, xl_splat(1));
}

XL_INLINE xl_point xl_evaluate(xl_activation activation, xl_pack x) {
#define XL_FUNCTION_CASE(name) \
    case XL_FUNCTION_##name:   \
        return xl_##name##_at(x, activation.parameter);
    switch (activation.function) {
        XL_FUNCTIONS(XL_FUNCTION_CASE)
    default:
        return xl_make_point(x, xl_splat(1));
    }
}

// A zero gradient stays zero where the slope is infinite, as it may be on a spare row.
XL_INLINE xl_pack xl_gradient_behind(xl_activation activation, xl_pack x, xl_pack gradient) {
    return xl_zero_unless(gradient != xl_splat(0), gradient * xl_evaluate(activation, x).slope);
}

// Spare rows come out as zero, so that a logarithm or a root of them cannot poison a gradient.
XL_KERNEL(function) {
    XL_FOR_ROWS (row, tile.row_begin, tile.row_end) {
        const int64_t offset = row * args->width;
        const bool spare = row >= tile.pass->rows;
        XL_FOR_COLUMNS (span, tile) {
            const xl_pack x = xl_load(tile.dtype, args->x, offset, span);
            xl_store(tile.dtype, args->y, offset, span,
                     spare ? xl_splat(0) : xl_evaluate(args->activation, x).value);
        }
    }
}

#endif
