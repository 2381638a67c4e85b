// Matrix products through cuBLASLt. It is column-major, where our c = a b reads c^T = b^T a^T.
#include "worker/device/cuda/device.h"

enum { WORKSPACE_LIMIT = 32 << 20 }; // what NVIDIA recommends from Hopper on

typedef struct {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t choice;
    bool fused; // the library applies the epilogue
} plan;

static xl_status cublas_status(cublasStatus_t status, const char *call) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return XL_OK;
    return xl_fail(XL_FAILED, "%.*s: %s", (int)strcspn(call, "("), call,
                   cublasLtGetStatusString(status));
}
#define CUBLAS(call) XL_TRY(cublas_status(call, #call))

static void destroy_handle(void *handle) {
    cublasLtDestroy(handle);
}

static void destroy_plan(void *resource) {
    const plan *self = resource;
    if (self->preference)
        cublasLtMatmulPreferenceDestroy(self->preference);
    const cublasLtMatrixLayout_t layouts[] = {self->a, self->b, self->c};
    for (int i = 0; i < XL_COUNT_OF(layouts); i++)
        if (layouts[i])
            cublasLtMatrixLayoutDestroy(layouts[i]);
    if (self->operation)
        cublasLtMatmulDescDestroy(self->operation);
}

// A row-major [rows, columns] matrix, or its transpose, as cuBLASLt sees the same memory.
static xl_status create_layout(cublasLtMatrixLayout_t *layout, xl_dtype dtype, int64_t rows,
                               int64_t columns, bool transposed) {
    const int64_t leading = transposed ? rows : columns;
    CUBLAS(cublasLtMatrixLayoutCreate(layout, dtype == XL_BF16 ? CUDA_R_16BF : CUDA_R_32F, leading,
                                      transposed ? columns : rows, leading));
    return XL_OK;
}

static xl_status set_word(const plan *self, cublasLtMatmulDescAttributes_t attribute,
                          uint32_t value) {
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, attribute, &value, sizeof value));
    return XL_OK;
}

static xl_status describe(const xl_cuda_device *device, const xl_call *call, plan *self) {
    const xl_matmul_args *args = call->args;
    const bool tf32 = device->device.settings.tf32;
    CUBLAS(cublasLtMatmulDescCreate(
        &self->operation, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    XL_TRY(
        set_word(self, CUBLASLT_MATMUL_DESC_TRANSA, args->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N));
    XL_TRY(
        set_word(self, CUBLASLT_MATMUL_DESC_TRANSB, args->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N));
    XL_TRY(create_layout(&self->a, call->dtype, args->m, args->k, args->transpose_a));
    XL_TRY(create_layout(&self->b, call->dtype, args->k, args->n, args->transpose_b));
    XL_TRY(create_layout(&self->c, args->c_dtype, args->m, args->n, false));

    const uint64_t workspace_limit = WORKSPACE_LIMIT;
    const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE; // split sums stay in fp32
    CUBLAS(cublasLtMatmulPreferenceCreate(&self->preference));
    CUBLAS(cublasLtMatmulPreferenceSetAttribute(self->preference,
                                                CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                &workspace_limit, sizeof workspace_limit));
    CUBLAS(cublasLtMatmulPreferenceSetAttribute(self->preference,
                                                CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                                &reductions, sizeof reductions));
    return XL_OK;
}

// Takes the heuristic's first choice: a timed one could differ on a rerun.
static xl_status choose(const xl_cuda_device *device, plan *self, xl_epilogue epilogue,
                        bool *found) {
    static const cublasLtEpilogue_t kinds[2][2] = {
        {CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_RELU},
        {CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU_BIAS}};
    XL_TRY(
        set_word(self, CUBLASLT_MATMUL_DESC_EPILOGUE, kinds[epilogue.bias != NULL][epilogue.relu]));
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                          &epilogue.bias, sizeof epilogue.bias));
    int count = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(device->cublas, self->operation, self->b, self->a, self->c,
                                       self->c, self->preference, 1, &self->choice, &count);
    *found = status == CUBLAS_STATUS_SUCCESS && count > 0;
    // However an epilogue is refused, the plain product is still worth asking for.
    return status == CUBLAS_STATUS_NOT_SUPPORTED || epilogue.bias || epilogue.relu
               ? XL_OK
               : cublas_status(status, "cublasLtMatmulAlgoGetHeuristic");
}

xl_status xl_cuda_plan_matmul(xl_cuda_device *device, xl_call *call) {
    xl_arena *arena = device->device.arena;
    const xl_matmul_args *args = call->args;
    if (!device->cublas) {
        CUBLAS(cublasLtCreate(&device->cublas));
        xl_arena_defer(arena, destroy_handle, device->cublas);
    }
    plan *self = XL_NEW(arena, plan);
    xl_arena_defer(arena, destroy_plan, self);
    call->plan = self;
    XL_TRY(describe(device, call, self));
    XL_TRY(choose(device, self, args->epilogue, &self->fused));
    bool found = self->fused;
    if (!found)
        XL_TRY(choose(device, self, (xl_epilogue){0}, &found));
    if (!found)
        return xl_fail(XL_BAD_INPUT,
                       "cuBLASLt has no kernel for this product on %s: try precision fp32",
                       device->device.name);
    if (self->choice.workspaceSize > device->workspace_bytes)
        device->workspace_bytes = self->choice.workspaceSize;
    return XL_OK;
}

xl_status xl_cuda_run_matmul(const xl_cuda_device *device, const xl_call *call) {
    const xl_matmul_args *args = call->args;
    const plan *self = call->plan;
    const float one = 1;
    const float zero = 0;
    CUBLAS(cublasLtMatmul(device->cublas, self->operation, &one, args->b, self->b, args->a, self->a,
                          &zero, args->c, self->c, args->c, self->c, &self->choice.algo,
                          device->workspace, self->choice.workspaceSize, device->stream));
    return self->fused ? XL_OK
                       : xl_cuda_run_epilogue(device, args->epilogue, args->c, args->m, args->n,
                                              args->c_dtype);
}
