// Instantiates every kernel for the GPU, in both compute types.
#include "worker/device/cuda/lanes.cuh"

#include "worker/device/kernels/list.h"

#define DEFINE_KERNEL(name)                                                                     \
    template <xl_dtype dtype>                                                                   \
    __global__ void __launch_bounds__(XL_CUDA_BLOCK)                                            \
        xl_##name(const __grid_constant__ xl_##name##_args args, const xl_cuda_launch launch) { \
        const int64_t down = xl_divide(blockIdx.x, launch.tiles_across);                        \
        const int64_t across = blockIdx.x - down * launch.tiles_across.value;                   \
        xl_##name##_kernel(&args, xl_tile_at(launch.tiling, down, across, dtype, launch.pass)); \
    }

namespace kernels {
XL_KERNELS(DEFINE_KERNEL)
}

const void *xl_cuda_kernel(int kernel, xl_dtype dtype) {
#define LIST_KERNEL(name) \
    {(const void *)kernels::xl_##name<XL_F32>, (const void *)kernels::xl_##name<XL_BF16>},
    static const void *const handles[][2] = {XL_KERNELS(LIST_KERNEL)};
    return handles[kernel][dtype == XL_BF16];
}
