// Products through cuBLASLt, alone or many of one shape in one call.
#pragma once

#include "worker/device/cuda/device.h"

// c[m, n] = a[m, k] b[k, n], row-major, `count` times over matrices that follow one another.
// A transposed operand is stored the other way round.
typedef struct {
    int64_t count, m, n, k;
    bool transpose_a, transpose_b;
} xl_product_shape;

typedef struct {
    xl_product_shape shape;
    xl_dtype dtype, c_dtype;
    xl_epilogue epilogue;     // only with a count of 1
    uint64_t workspace_limit; // at the start of the device's workspace
    xl_fp8_format a_fp8, b_fp8;
} xl_product_request;

typedef struct xl_cublas_plan xl_cublas_plan;

xl_status xl_plan_product(xl_cuda_device *device, xl_product_request request,
                          xl_cublas_plan **plan);
// Operands are aligned to 256 bytes. `addend` is laid out as `c`, and may be `c` or NULL.
xl_status xl_run_product(const xl_cuda_device *device, const xl_cublas_plan *self, const void *a,
                         const void *b, void *c, const void *addend);
