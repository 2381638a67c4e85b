// Cuts a kernel's grid into blocks, and launches it.
#include "worker/device/cuda/device.h"
#include "worker/device/cuda/kernel_table.h"

// Threads along a row: as many as it has packs, within what the kernel's reductions allow.
static int64_t block_width(xl_grid grid) {
    const int64_t packs = xl_divide_up(grid.columns, XL_CUDA_LANES);
    const int64_t warp = 32;
    int64_t limit = XL_CUDA_BLOCK;
    if (grid.slabs)
        limit = grid.slabs == 1 ? 8 : 16; // narrow blocks leave more threads to share the rows
    else if (grid.whole_rows && packs <= XL_CUDA_BLOCK / 2)
        limit = warp;
    int64_t width = 1;
    while (width < packs && width < limit)
        width *= 2;
    return width;
}

xl_status xl_cuda_run_kernel(const xl_cuda_device *device, xl_kernel kernel, const void *args,
                             xl_grid grid, xl_dtype dtype, const xl_pass *pass) {
    const int64_t width = block_width(grid);
    const int64_t height = XL_CUDA_BLOCK / width;
    const xl_tiling tiling = {grid.rows, grid.columns,
                              grid.slabs ? xl_divide_up(grid.rows, grid.slabs) : height,
                              grid.whole_rows ? grid.columns : width * XL_CUDA_LANES};
    const int64_t across = xl_divide_up(grid.columns, tiling.tile_columns);
    const int64_t down = grid.slabs ? grid.slabs : xl_divide_up(grid.rows, height);
    if (down * across > INT32_MAX)
        return xl_fail(XL_FAILED,
                       "a kernel needs over 2^31 blocks: lower trainer.micro_batch_size");
    xl_cuda_launch launch = {tiling, xl_make_divisor(across), pass};
    void *parameters[] = {(void *)args, &launch};
    const dim3 blocks = {(unsigned)(down * across), 1, 1};
    const dim3 threads = {(unsigned)width, (unsigned)height, 1};
    XL_CUDA(cudaLaunchKernel(xl_cuda_kernel(kernel, dtype), blocks, threads, parameters, 0,
                             device->stream));
    return XL_OK;
}

xl_status xl_cuda_run_epilogue(const xl_cuda_device *device, xl_epilogue epilogue, void *product,
                               int64_t rows, int64_t width, xl_dtype dtype) {
    if (!epilogue.bias && !epilogue.relu)
        return XL_OK;
    const xl_epilogue_args args = {product, epilogue.bias, product, width, epilogue.relu};
    return xl_cuda_run_kernel(device, XL_KERNEL_epilogue, &args, (xl_grid){rows, width}, dtype,
                              NULL);
}
