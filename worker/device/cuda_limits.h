// The CUDA back end's sizes and limits, which `explaunch check` plans with where there is no CUDA.
#pragma once

#include "core/dtype.h"
#include "worker/device/attention_args.h"

enum {
    // Enough to hide the host's jitter, and few enough that a failed step is noticed at once.
    XL_CUDA_STEPS_IN_FLIGHT = 4,
    XL_CUDA_MAX_SLABS = 1024,
    XL_CUDA_PRODUCT_WORKSPACE = 32 << 20, // bytes; what NVIDIA recommends from Hopper on
    XL_CUDA_MAX_WORKSPACE = 1 << 30,      // bytes, for one of cuDNN's plans
    XL_CUDA_MAX_FUSED_SAMPLES = 65535,    // cuDNN plans for more, but then cannot launch them
    XL_CUDA_ATTENTION_PIECE = 1 << 24     // elements that attention's products take at once
};

// What cuDNN's deterministic backward pass keeps of each sample, at most: its attention matrices,
// in whole tiles.
static inline double xl_fused_matrix_bytes(const xl_attention_shape *shape) {
    const int64_t tile = 128;
    return 2.0 * (double)shape->heads * (double)xl_round_up(shape->query_length, tile) *
           (double)xl_round_up(shape->key_length, tile);
}

// The samples that one run of cuDNN's fused attention takes, which divide the batch; 0 if it is not
// to be asked. Its dropout would draw other numbers than ours, and several of its releases crash or
// give wrong results for a single query.
static inline int64_t xl_fused_samples(const xl_attention_args *args, xl_dtype dtype,
                                       bool reproducible) {
    const xl_attention_shape *shape = &args->shape;
    if (dtype != XL_BF16 || args->dropout.probability > 0 || shape->head_size % 8 != 0 ||
        shape->query_length == 1)
        return 0;
    int64_t samples = xl_min(shape->batch, XL_CUDA_MAX_FUSED_SAMPLES);
    if (args->backward && reproducible) {
        const int64_t fitting = (int64_t)(XL_CUDA_MAX_WORKSPACE / xl_fused_matrix_bytes(shape));
        samples = xl_min(samples, xl_max(fitting, 1));
    }
    if (samples == shape->batch)
        return samples;
    // Each run's log-sums must begin at a multiple of 16 bytes, as all of cuDNN's tensors must.
    const int64_t odd_floats = shape->heads * shape->query_length % 4;
    while (samples > 0 && (shape->batch % samples != 0 || samples * odd_floats % 4 != 0))
        samples--;
    return samples;
}
