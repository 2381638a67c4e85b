// cuDNN's fused attention in bf16. This folder is built only with XL_HAS_CUDNN_FRONTEND.
#pragma once

#include "worker/device/cuda/device.h"

typedef struct xl_fused_plan xl_fused_plan;

// `found` is NULL if the call does not suit cuDNN, or if cuDNN refuses it, which is logged once.
xl_status xl_find_fused_plan(xl_cuda_device *device, const xl_call *call,
                             const xl_fused_plan **found);
xl_status xl_run_fused_plan(const xl_cuda_device *device, const xl_fused_plan *self,
                            const xl_attention_args *args);
