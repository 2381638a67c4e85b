// What the files of the CUDA back end share.
#pragma once

#include <cublasLt.h>
#include <cudnn.h>

#include "collectives/cuda_status.h"
#include "worker/device/backend.h"
#include "worker/device/cuda_limits.h"

typedef struct {
    xl_device device;
    int capability; // 90 for 9.0
    cudaStream_t stream;
    cudaStream_t sending; // for streamed batches; made with `sent` when the first comes
    cudaEvent_t sent;
    cublasLtHandle_t cublas; // each library is started by the first plan that needs it
    cudnnHandle_t cudnn;
    size_t workspace_bytes; // the most that any plan asked for
    void *workspace;        // allocated after planning
} xl_cuda_device;

// Refuses a GPU that is too old for `precision`, and offers `remedy` in its place.
xl_status xl_need_capability(const xl_cuda_device *device, int capability, const char *precision,
                             const char *remedy);
xl_status xl_cuda_run_kernel(const xl_cuda_device *device, xl_kernel kernel, const void *args,
                             xl_grid grid, xl_dtype dtype, const xl_pass *pass);
// Applies to a stored [rows, width] product what its library could not. May have nothing to do.
xl_status xl_cuda_run_epilogue(const xl_cuda_device *device, xl_epilogue epilogue, void *product,
                               int64_t rows, int64_t width, xl_dtype dtype);

#define XL_DECLARE_CUDA_ROUTINE(name)                                               \
    xl_status xl_cuda_plan_##name(xl_cuda_device *device, xl_call *call);           \
    xl_status xl_cuda_run_##name(const xl_cuda_device *device, const xl_call *call, \
                                 const xl_pass *pass);
XL_ROUTINES(XL_DECLARE_CUDA_ROUTINE)
