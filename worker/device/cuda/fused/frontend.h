// cuDNN's fused attention in bf16, behind an interface that C can call.
#pragma once

#include <cudnn.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "core/status.h"
#include "worker/device/attention_args.h"

typedef struct {
    xl_attention_shape shape;
    bool backward, deterministic;
    // Device memory, or NULL: the query length once for each sample, and the key length likewise.
    int32_t *query_lengths, *key_lengths;
} xl_fused_attention_request;

typedef struct xl_fused_attention xl_fused_attention;

// Fails if cuDNN has no engine for the request. Destroy the plan either way.
xl_status xl_build_fused_attention(cudnnHandle_t cudnn, const xl_fused_attention_request *request,
                                   xl_fused_attention **plan, int64_t *workspace_bytes);
void xl_destroy_fused_attention(void *plan);
// Takes as many samples as were requested, from `first_sample` on.
xl_status xl_run_fused_attention(cudnnHandle_t cudnn, const xl_fused_attention *self,
                                 const xl_attention_args *args, int64_t first_sample,
                                 void *workspace);

#ifdef __cplusplus
}
#endif
