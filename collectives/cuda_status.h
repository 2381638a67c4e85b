// The adapter from the CUDA runtime's errors to a status, for the NCCL file and the CUDA back end.
#pragma once

#include <cuda_runtime_api.h>
#include <string.h>

#include "core/status.h"

static inline xl_status xl_cuda_status(cudaError_t error, const char *call) {
    if (error == cudaSuccess)
        return XL_OK;
    return xl_fail(XL_FAILED, "%.*s: %s", (int)strcspn(call, "("), call, cudaGetErrorString(error));
}

#define XL_CUDA(call) XL_TRY(xl_cuda_status(call, #call))
