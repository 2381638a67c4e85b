// The CUDA back end's sizes, which `explaunch check` plans with where there is no CUDA.
#pragma once

enum {
    XL_CUDA_STEPS_IN_FLIGHT = 4,
    XL_CUDA_MAX_SLABS = 1024,
    XL_CUDA_PRODUCT_WORKSPACE = 32 << 20, // bytes; what NVIDIA recommends from Hopper on
    XL_CUDA_MAX_WORKSPACE = 1 << 30,      // bytes, for one of cuDNN's plans
    XL_CUDA_ATTENTION_PIECE = 1 << 24     // elements that attention's products take at once
};
