// cuDNN's graph API in a few calls: make descriptors, pick an engine, and run it.
#pragma once

#include "worker/device/cuda/device.h"

// Makes the device's handle, unless it has one.
xl_status xl_start_cudnn(xl_cuda_device *device);

typedef struct {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
} xl_cudnn_attribute;

#define XL_CUDNN_DESCRIPTOR(name, descriptor) \
    {name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &(descriptor)}

// A finalised descriptor, which the arena owns. `attributes` ends with a zeroed row.
xl_status xl_cudnn_describe(xl_arena *arena, cudnnBackendDescriptorType_t type,
                            const xl_cudnn_attribute *attributes,
                            cudnnBackendDescriptor_t *descriptor);
// `id` is the tensor's index among the addresses that a plan is run with.
xl_status xl_cudnn_tensor(xl_arena *arena, int64_t id, xl_dtype dtype, const xl_strided *layout,
                          cudnnBackendDescriptor_t *descriptor);

typedef struct {
    cudnnBackendDescriptor_t descriptor;
    int64_t workspace_bytes;
} xl_cudnn_plan;

// Takes the first engine for a convolution, in the heuristics' order, that has no known fault and
// keeps the device's promises of precision and reproducibility.
xl_status xl_cudnn_choose(xl_cuda_device *device, cudnnBackendDescriptor_t operation,
                          const xl_call *call, xl_cudnn_plan *plan);
xl_status xl_cudnn_run(const xl_cuda_device *device, const xl_cudnn_plan *plan,
                       void *const *addresses, int count);
