// Attention on the GPU: cuDNN's fused kernel where it applies, and batched products otherwise.
// Both keep the same log-sum-exp, so the two passes of a layer choose for themselves.
#include "worker/device/cuda/attention_products.h"
#include "worker/device/cuda/fused/plans.h"

typedef struct {
    const xl_fused_plan *fused;
    xl_attention_products *products; // if not fused
} plan;

xl_status xl_cuda_plan_attention(xl_cuda_device *device, xl_call *call) {
    plan *self = XL_NEW(device->device.arena, plan);
    call->plan = self;
#ifdef XL_HAS_CUDNN_FRONTEND
    XL_TRY(xl_find_fused_plan(device, call, &self->fused));
#endif
    return self->fused ? XL_OK : xl_plan_attention_products(device, call, &self->products);
}

xl_status xl_cuda_run_attention(const xl_cuda_device *device, const xl_call *call,
                                const xl_pass *pass) {
    const plan *self = call->plan;
#ifdef XL_HAS_CUDNN_FRONTEND
    if (self->fused)
        return xl_run_fused_plan(device, self->fused, call->args);
#endif
    return xl_run_attention_products(device, call, pass, self->products);
}
