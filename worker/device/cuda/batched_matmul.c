// Batched products. cuBLASLt is column-major, so it is given b before a.
#include "worker/device/cuda/batched_matmul.h"

enum { A, B, C, OPERANDS };

struct xl_batched_matmul {
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t layouts[OPERANDS];
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t choice;
};

#define CUBLAS(call)                                                       \
    do {                                                                   \
        const cublasStatus_t cublas_result = (call);                       \
        if (cublas_result != CUBLAS_STATUS_SUCCESS)                        \
            return xl_fail(XL_FAILED, "a batched product in cuBLASLt: %s", \
                           cublasLtGetStatusString(cublas_result));        \
    } while (0)

static void destroy_handle(void *handle) {
    cublasLtDestroy(handle);
}

static void destroy(void *resource) {
    const xl_batched_matmul *self = resource;
    for (int i = 0; i < OPERANDS && self->layouts[i]; i++)
        cublasLtMatrixLayoutDestroy(self->layouts[i]);
    if (self->operation)
        cublasLtMatmulDescDestroy(self->operation);
    if (self->preference)
        cublasLtMatmulPreferenceDestroy(self->preference);
}

static xl_status describe_matrices(cublasLtMatrixLayout_t *layout, xl_dtype dtype, int32_t count,
                                   int64_t rows, int64_t columns, bool transposed) {
    const int64_t stride = rows * columns;
    const int64_t pitch = transposed ? rows : columns;
    CUBLAS(cublasLtMatrixLayoutCreate(layout, dtype == XL_BF16 ? CUDA_R_16BF : CUDA_R_32F, pitch,
                                      stride / pitch, pitch));
    CUBLAS(cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                            sizeof count));
    CUBLAS(cublasLtMatrixLayoutSetAttribute(*layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                            &stride, sizeof stride));
    return XL_OK;
}

static xl_status describe(xl_batched_matmul *self, xl_dtype dtype, xl_batched_shape shape,
                          bool tf32) {
    const int32_t count = (int32_t)shape.count;
    const int32_t first = shape.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N;
    const int32_t second = shape.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
    CUBLAS(cublasLtMatmulDescCreate(
        &self->operation, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, CUBLASLT_MATMUL_DESC_TRANSA, &first,
                                          sizeof first));
    CUBLAS(cublasLtMatmulDescSetAttribute(self->operation, CUBLASLT_MATMUL_DESC_TRANSB, &second,
                                          sizeof second));
    XL_TRY(describe_matrices(&self->layouts[A], dtype, count, shape.m, shape.k, shape.transpose_a));
    XL_TRY(describe_matrices(&self->layouts[B], dtype, count, shape.k, shape.n, shape.transpose_b));
    return describe_matrices(&self->layouts[C], XL_F32, count, shape.m, shape.n, false);
}

xl_status xl_plan_batched_matmul(xl_cuda_device *device, xl_dtype dtype, xl_batched_shape shape,
                                 xl_batched_matmul **plan) {
    xl_arena *arena = device->device.arena;
    if (!device->cublas) {
        CUBLAS(cublasLtCreate(&device->cublas));
        xl_arena_defer(arena, destroy_handle, device->cublas);
    }
    xl_batched_matmul *self = XL_NEW(arena, xl_batched_matmul);
    xl_arena_defer(arena, destroy, self);
    *plan = self;
    XL_TRY(describe(self, dtype, shape, device->device.settings.tf32));
    const uint64_t bytes = XL_BATCHED_WORKSPACE_BYTES;
    const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE; // in a fixed order
    CUBLAS(cublasLtMatmulPreferenceCreate(&self->preference));
    CUBLAS(cublasLtMatmulPreferenceSetAttribute(
        self->preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes));
    CUBLAS(cublasLtMatmulPreferenceSetAttribute(self->preference,
                                                CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                                &reductions, sizeof reductions));
    int found = 0;
    CUBLAS(cublasLtMatmulAlgoGetHeuristic(device->cublas, self->operation, self->layouts[B],
                                          self->layouts[A], self->layouts[C], self->layouts[C],
                                          self->preference, 1, &self->choice, &found));
    CUBLAS(found ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED);
    return XL_OK;
}

xl_status xl_run_batched_matmul(const xl_cuda_device *device, const xl_batched_matmul *self,
                                const void *a, const void *b, float *c, bool accumulate) {
    const float alpha = 1;
    const float beta = accumulate;
    CUBLAS(cublasLtMatmul(device->cublas, self->operation, &alpha, b, self->layouts[B], a,
                          self->layouts[A], &beta, c, self->layouts[C], c, self->layouts[C],
                          &self->choice.algo, device->workspace, XL_BATCHED_WORKSPACE_BYTES,
                          device->stream));
    return XL_OK;
}
