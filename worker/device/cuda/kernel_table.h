// What the C side of the CUDA back end knows of the compiled kernels.
#pragma once

#include "worker/device/kernels/kernel.h"

enum { XL_CUDA_LANES = 4, XL_CUDA_BLOCK = 256 };

// A kernel's second parameter, after its own arguments. Blocks take tiles row by row.
typedef struct {
    xl_tiling tiling;
    xl_divisor tiles_across;
    const xl_pass *pass;
} xl_cuda_launch;

#ifdef __cplusplus
extern "C"
#endif
    // The handle that cudaLaunchKernel takes, for an xl_kernel.
    const void *xl_cuda_kernel(int kernel, xl_dtype dtype);
