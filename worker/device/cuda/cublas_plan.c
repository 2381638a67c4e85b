// cuBLASLt is column-major, where our c = a b reads c^T = b^T a^T.
#include "worker/device/cuda/cublas_plan.h"

struct xl_cublas_plan {
    xl_product_request request;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t choice;
    bool fused; // the library applies the epilogue
};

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
    const xl_cublas_plan *self = resource;
    if (self->preference)
        cublasLtMatmulPreferenceDestroy(self->preference);
    const cublasLtMatrixLayout_t layouts[] = {self->a, self->b, self->c};
    for (int i = 0; i < XL_COUNT_OF(layouts); i++)
        if (layouts[i])
            cublasLtMatrixLayoutDestroy(layouts[i]);
    if (self->operation)
        cublasLtMatmulDescDestroy(self->operation);
}

static cudaDataType type_of(xl_dtype dtype, xl_fp8_format fp8) {
    if (fp8.scale)
        return fp8.e5m2 ? CUDA_R_8F_E5M2 : CUDA_R_8F_E4M3;
    return dtype == XL_BF16 ? CUDA_R_16BF : CUDA_R_32F;
}

// A row-major [rows, columns] matrix, or its transpose, as cuBLASLt sees the same memory.
static xl_status create_layout(cublasLtMatrixLayout_t *layout, cudaDataType type, int32_t count,
                               int64_t rows, int64_t columns, bool transposed) {
    const int64_t leading = transposed ? rows : columns;
    CUBLAS(cublasLtMatrixLayoutCreate(layout, type, leading, transposed ? columns : rows, leading));
    if (count == 1)
        return XL_OK;
    const int64_t stride = rows * columns;
    CUBLAS(cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                            sizeof count));
    CUBLAS(cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                            &stride, sizeof stride));
    return XL_OK;
}

static xl_status set_word(const xl_cublas_plan *self, cublasLtMatmulDescAttributes_t attribute,
                          uint32_t value) {
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, attribute, &value, sizeof value));
    return XL_OK;
}

// The scales are read on the device at each launch. As is usual with fp8, only the forward product
// takes the faster, coarser accumulation: a gradient's sums are longer.
static xl_status describe_scales(const xl_cublas_plan *self) {
    const xl_fp8_format *a = &self->request.a_fp8;
    const xl_fp8_format *b = &self->request.b_fp8;
    const int8_t fast = (int8_t)(!a->e5m2 && !b->e5m2);
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER,
                                          &b->scale, sizeof b->scale));
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
                                          &a->scale, sizeof a->scale));
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast,
                                          sizeof fast));
    return XL_OK;
}

static xl_status describe(const xl_cuda_device *device, xl_cublas_plan *self) {
    const xl_product_request *request = &self->request;
    const xl_product_shape *shape = &request->shape;
    const int32_t count = (int32_t)shape->count;
    // cuBLASLt has TF32 only for fp32 operands, and Muon's are bf16 at any precision.
    const bool tf32 = device->device.settings.tf32 && request->dtype == XL_F32;
    CUBLAS(cublasLtMatmulDescCreate(
        &self->operation, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    XL_TRY(set_word(self, CUBLASLT_MATMUL_DESC_TRANSA,
                    shape->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N));
    XL_TRY(set_word(self, CUBLASLT_MATMUL_DESC_TRANSB,
                    shape->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N));
    XL_TRY(create_layout(&self->a, type_of(request->dtype, request->a_fp8), count, shape->m,
                         shape->k, shape->transpose_a));
    XL_TRY(create_layout(&self->b, type_of(request->dtype, request->b_fp8), count, shape->k,
                         shape->n, shape->transpose_b));
    XL_TRY(create_layout(&self->c, type_of(request->c_dtype, (xl_fp8_format){0}), count, shape->m,
                         shape->n, false));
    if (request->a_fp8.scale)
        XL_TRY(describe_scales(self));

    const uint64_t workspace_limit = request->workspace_limit;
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
static xl_status choose(const xl_cuda_device *device, xl_cublas_plan *self, xl_epilogue epilogue,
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

xl_status xl_plan_product(xl_cuda_device *device, xl_product_request request,
                          xl_cublas_plan **plan) {
    xl_arena *arena = device->device.arena;
    if (!device->cublas) {
        CUBLAS(cublasLtCreate(&device->cublas));
        xl_arena_defer(arena, destroy_handle, device->cublas);
    }
    xl_cublas_plan *self = XL_NEW(arena, xl_cublas_plan);
    xl_arena_defer(arena, destroy_plan, self);
    self->request = request;
    *plan = self;
    XL_TRY(describe(device, self));
    XL_TRY(choose(device, self, request.epilogue, &self->fused));
    bool found = self->fused;
    if (!found)
        XL_TRY(choose(device, self, (xl_epilogue){0}, &found));
    if (!found)
        return xl_fail(XL_BAD_INPUT,
                       "cuBLASLt has no kernel for this product on %s: try precision %s",
                       device->device.name, request.a_fp8.scale ? "bf16" : "fp32");
    if (self->choice.workspaceSize > device->workspace_bytes)
        device->workspace_bytes = self->choice.workspaceSize;
    return XL_OK;
}

xl_status xl_run_product(const xl_cuda_device *device, const xl_cublas_plan *self, const void *a,
                         const void *b, void *c, const void *addend) {
    const xl_product_request *request = &self->request;
    const float alpha = 1;
    const float beta = addend ? 1 : 0;
    CUBLAS(cublasLtMatmul(device->cublas, self->operation, &alpha, b, self->b, a, self->a, &beta,
                          addend ? addend : c, self->c, c, self->c, &self->choice.algo,
                          device->workspace, self->choice.workspaceSize, device->stream));
    return self->fused ? XL_OK
                       : xl_cuda_run_epilogue(device, request->epilogue, c, request->shape.m,
                                              request->shape.n, request->c_dtype);
}
