// Attention on the GPU.
#include "worker/device/cuda/attention_products.h"

xl_status xl_cuda_plan_attention(xl_cuda_device *device, xl_call *call) {
    if (((const xl_attention_args *)call->args)->dropout.probability > 0)
        return xl_fail(XL_BAD_INPUT, "attention has no dropout on the GPU: set it to 0");
    xl_attention_products *plan = NULL;
    XL_TRY(xl_plan_attention_products(device, call, &plan));
    call->plan = plan;
    return XL_OK;
}

xl_status xl_cuda_run_attention(const xl_cuda_device *device, const xl_call *call) {
    return xl_run_attention_products(device, call, call->plan);
}
