// The work that each back end hands to its libraries. Pointers are device memory, and their
// elements have the call's dtype unless a comment says otherwise.
#pragma once

#include <stdint.h>

#include "core/dtype.h"
#include "worker/device/attention_args.h"

#define XL_ROUTINES(X) \
    X(matmul)          \
    X(convolution)     \
    X(attention)

#define XL_ROUTINE_ID(name) XL_ROUTINE_##name,
typedef enum { XL_ROUTINES(XL_ROUTINE_ID) XL_ROUTINE_COUNT } xl_routine;

// Applied to a product before it is stored.
typedef struct {
    const void *bias; // one for each column or output channel; may be NULL
    bool relu;
} xl_epilogue;

// With a scale, an operand holds 8-bit floats, each of which stands for itself times that scale.
// Then both do, b alone is transposed, and n and k are multiples of 16.
typedef struct {
    const float *scale;
    bool e5m2; // else E4M3
} xl_fp8_format;

// c[m, n] = a[m, k] b[k, n], row-major. A transposed operand is stored the other way round.
typedef struct {
    const void *a, *b;
    void *c;
    int64_t m, n, k;
    bool transpose_a, transpose_b;
    xl_dtype c_dtype;
    xl_epilogue epilogue;
    xl_fp8_format a_fp8, b_fp8; // only for a back end that multiplies fp8
    const void *addend;         // like c, and added to it before the epilogue; may be NULL
} xl_matmul_args;

// Plugin API:

enum { XL_MAX_SPATIAL_RANK = 3 };

typedef struct {
    int spatial_rank;
    int64_t batch, in_channels, out_channels, groups;
    int64_t input[XL_MAX_SPATIAL_RANK], output[XL_MAX_SPATIAL_RANK];
    int64_t kernel[XL_MAX_SPATIAL_RANK], stride[XL_MAX_SPATIAL_RANK];
    int64_t dilation[XL_MAX_SPATIAL_RANK];
    int64_t pad_before[XL_MAX_SPATIAL_RANK], pad_after[XL_MAX_SPATIAL_RANK];
} xl_convolution_shape;

// Internal:

typedef enum { XL_WRITES_OUTPUT, XL_WRITES_INPUT, XL_WRITES_WEIGHT } xl_convolution_role;

// All three tensors are channels-last. A backward role reads the output's gradient from `output`,
// and writes its own tensor's gradient; the weight's is fp32.
typedef struct {
    xl_convolution_role role;
    xl_convolution_shape shape;
    void *input, *weight, *output;
    xl_epilogue epilogue;
} xl_convolution_args;

// Sizes in PyTorch's order, [outer, channels, spatial...], and their channels-last strides.
typedef struct {
    int rank;
    int64_t size[XL_MAX_SPATIAL_RANK + 2], stride[XL_MAX_SPATIAL_RANK + 2];
} xl_strided;

static inline xl_strided xl_channels_last_strides(int64_t outer, int64_t channels, int spatial_rank,
                                                  const int64_t *spatial) {
    xl_strided tensor = {spatial_rank + 2, {outer, channels}, {channels, 1}};
    for (int i = spatial_rank - 1; i >= 0; i--) {
        tensor.size[i + 2] = spatial[i];
        tensor.stride[i + 2] = tensor.stride[0];
        tensor.stride[0] *= spatial[i];
    }
    return tensor;
}

typedef struct {
    xl_strided input, weight, output;
} xl_convolution_tensors;

static inline xl_convolution_tensors xl_describe_convolution(const xl_convolution_shape *shape) {
    const int rank = shape->spatial_rank;
    return (xl_convolution_tensors){
        xl_channels_last_strides(shape->batch, shape->in_channels, rank, shape->input),
        xl_channels_last_strides(shape->out_channels, shape->in_channels / shape->groups, rank,
                                 shape->kernel),
        xl_channels_last_strides(shape->batch, shape->out_channels, rank, shape->output)};
}
