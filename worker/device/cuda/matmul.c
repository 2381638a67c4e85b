// The matrix-product routine.
#include "worker/device/cuda/cublas_plan.h"

xl_status xl_cuda_plan_matmul(xl_cuda_device *device, xl_call *call) {
    const xl_matmul_args *args = call->args;
    if (args->a_fp8.scale)
        XL_TRY(xl_need_capability(device, 89, "fp8", "bf16"));
    const xl_product_request request = {
        .shape = {1, args->m, args->n, args->k, args->transpose_a, args->transpose_b},
        .dtype = call->dtype,
        .c_dtype = args->c_dtype,
        .epilogue = args->epilogue,
        .workspace_limit = XL_CUDA_PRODUCT_WORKSPACE,
        .a_fp8 = args->a_fp8,
        .b_fp8 = args->b_fp8};
    return xl_plan_product(device, request, (xl_cublas_plan **)&call->plan);
}

xl_status xl_cuda_run_matmul(const xl_cuda_device *device, const xl_call *call,
                             const xl_pass *pass) {
    const xl_matmul_args *args = call->args;
    return xl_run_product(device, call->plan, args->a, args->b, args->c, args->addend);
}
