// Many products of one shape in one call to cuBLASLt.
#pragma once

#include "worker/device/cuda/device.h"

// c[m, n] = a[m, k] b[k, n], row-major, `count` times over matrices that follow one another.
// A transposed operand is stored the other way round. `c` is fp32.
typedef struct {
    int64_t count, m, n, k;
    bool transpose_a, transpose_b;
} xl_batched_shape;

typedef struct xl_batched_matmul xl_batched_matmul;

// A product may use this much at the start of the device's workspace, which the caller asks for.
enum { XL_BATCHED_WORKSPACE_BYTES = 4 << 20 };

xl_status xl_plan_batched_matmul(xl_cuda_device *device, xl_dtype dtype, xl_batched_shape shape,
                                 xl_batched_matmul **plan);
// Operands are aligned to 256 bytes.
xl_status xl_run_batched_matmul(const xl_cuda_device *device, const xl_batched_matmul *self,
                                const void *a, const void *b, float *c, bool accumulate);
