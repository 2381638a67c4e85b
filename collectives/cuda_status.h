// The adapter from the CUDA runtime's errors to a status, for the NCCL file and the CUDA back end.
#pragma once

#include <cuda_runtime_api.h>
#include <string.h>

#include "core/activity.h"

static inline xl_status xl_cuda_status(cudaError_t error, const char *call) {
    if (error == cudaSuccess)
        return XL_OK;
    const int name_length = (int)strcspn(call, "(");
    if (error == cudaErrorMemoryAllocation)
        return xl_fail(XL_BAD_INPUT, "%.*s: out of memory: set a smaller trainer.micro_batch_size",
                       name_length, call);
    return xl_fail(XL_FAILED, "%.*s: %s", name_length, call, cudaGetErrorString(error));
}

#define XL_CUDA(call) XL_TRY(xl_cuda_status(call, #call))
// For a call that blocks until the device has caught up.
#define XL_CUDA_WAIT(call) XL_TRY_SPENDING(XL_WAITING, xl_cuda_status(call, #call))
