// Every kernel. X(name) stands for xl_<name>_args and the body XL_KERNEL(name).
#pragma once

#include "worker/device/kernels/adamw.h"
#include "worker/device/kernels/attention_cache.h"
#include "worker/device/kernels/attention_heads.h"
#include "worker/device/kernels/attention_softmax.h"
#include "worker/device/kernels/attention_staging.h"
#include "worker/device/kernels/batch_norm_backward.h"
#include "worker/device/kernels/batch_norm_forward.h"
#include "worker/device/kernels/cross_entropy.h"
#include "worker/device/kernels/dropout.h"
#include "worker/device/kernels/elementwise.h"
#include "worker/device/kernels/embedding.h"
#include "worker/device/kernels/functions.h"
#include "worker/device/kernels/gather.h"
#include "worker/device/kernels/gather_tokens.h"
#include "worker/device/kernels/layer_norm.h"
#include "worker/device/kernels/max_pool.h"
#include "worker/device/kernels/resample.h"
#include "worker/device/kernels/rotate.h"
#include "worker/device/kernels/sgd.h"
#include "worker/device/kernels/softmax.h"
#include "worker/device/kernels/step_control.h"
#include "worker/device/kernels/strided.h"

#define XL_KERNELS(X)             \
    X(fetch_ticket)               \
    X(accumulate)                 \
    X(sum_squares)                \
    X(report)                     \
    X(gather_inputs)              \
    X(gather_tokens)              \
    X(gather_labels)              \
    X(add)                        \
    X(widen)                      \
    X(clear)                      \
    X(function)                   \
    X(strided_map)                \
    X(strided_sum)                \
    X(softmax)                    \
    X(softmax_backward)           \
    X(layer_norm)                 \
    X(layer_norm_backward)        \
    X(layer_norm_parameters)      \
    X(positions)                  \
    X(embedding)                  \
    X(embedding_backward)         \
    X(transpose)                  \
    X(epilogue)                   \
    X(epilogue_backward)          \
    X(dropout)                    \
    X(attention_softmax)          \
    X(attention_softmax_backward) \
    X(attention_heads)            \
    X(split_heads)                \
    X(merge_heads)                \
    X(cache_append)               \
    X(cache_scores)               \
    X(cache_mix)                  \
    X(rotate)                     \
    X(max_pool)                   \
    X(max_pool_backward)          \
    X(resample)                   \
    X(batch_norm_moments)         \
    X(batch_norm_coefficients)    \
    X(batch_norm_apply)           \
    X(batch_norm_commit)          \
    X(batch_norm_gradient_sums)   \
    X(batch_norm_gradient_totals) \
    X(batch_norm_backward)        \
    X(cross_entropy)              \
    X(sgd)                        \
    X(adamw)

#define XL_KERNEL_ID(name) XL_KERNEL_##name,
typedef enum { XL_KERNELS(XL_KERNEL_ID) XL_KERNEL_COUNT } xl_kernel;
