// Tensors seen through strides, and the calls that combine or sum them.
#pragma once

#include "worker/graph/lowering.h"

// Over a shape that the caller keeps. A stride of 0 broadcasts.
typedef struct {
    xl_buffer *buffer;
    int64_t start;
    int64_t stride[XL_MAX_RANK];
} xl_view;

// Strides describe PyTorch's order and channels-last; this converts any other to the first.
xl_tensor *xl_make_strided(xl_graph *graph, xl_tensor *x);
// `buffer`, laid out like `tensor` and broadcast to `rank` dimensions.
xl_view xl_view_of(const xl_tensor *tensor, xl_buffer *buffer, int rank);

// a x scale, then times b or plus b x b_scale if `b` has a buffer.
typedef struct {
    xl_shape shape;
    xl_view a, b;
    double scale, b_scale;
    bool multiplies;
} xl_terms;

void xl_emit_terms(xl_lowering *lowering, xl_terms terms, xl_view result);
// Sums the terms over the dimensions in which `tensor` is broadcast to them. `result` is laid out
// like `tensor`, and is fp32 if that is a variable.
void xl_emit_summed_terms(xl_lowering *lowering, xl_terms terms, const xl_tensor *tensor,
                          xl_buffer *result);
void xl_emit_clear(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype);
