// Attention of any shape and type, from batched products and the softmax kernels.
#pragma once

#include "worker/device/cuda/device.h"

typedef struct xl_attention_products xl_attention_products;

xl_status xl_plan_attention_products(xl_cuda_device *device, const xl_call *call,
                                     xl_attention_products **plan);
xl_status xl_run_attention_products(const xl_cuda_device *device, const xl_call *call,
                                    const xl_pass *pass, const xl_attention_products *plan);
