// Picks the kernels for this processor, and cuts their grids into tiles for the threads.
#include <stdlib.h>

#include "worker/device/cpu/kernel_table.h"

extern const xl_cpu_kernel_table xl_baseline_kernels, xl_avx2_kernels, xl_avx512_kernels;

const xl_cpu_kernel_table *xl_cpu_kernels(void) {
#ifdef __x86_64__
    const char *limit = getenv("EXPLAUNCH_MAX_CPU_ISA");
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi2") && !(limit && strcmp(limit, "baseline") == 0);
    if (avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && !(limit && strcmp(limit, "avx2") == 0))
        return &xl_avx512_kernels;
    if (avx2)
        return &xl_avx2_kernels;
#endif
    return &xl_baseline_kernels;
}

enum { TILE_ELEMENTS = 8192 };

// Tiles depend on the grid alone, so a kernel gives the same bits with any number of threads.
static xl_tiling cut(xl_grid grid) {
    xl_tiling tiling = {grid.rows, grid.columns, 0, grid.columns};
    if (!grid.whole_rows)
        tiling.tile_columns =
            xl_min(grid.columns, grid.slabs ? XL_MAX_SLAB_COLUMNS : TILE_ELEMENTS);
    tiling.tile_rows = grid.slabs ? xl_divide_up(grid.rows, grid.slabs)
                                  : xl_divide_up(TILE_ELEMENTS, xl_max(tiling.tile_columns, 64));
    if (grid.heavy_rows)
        tiling.tile_rows = 1;
    return tiling;
}

void xl_cpu_run_kernel(xl_cpu_kernel *kernel, const void *args, xl_grid grid, xl_dtype dtype,
                       const xl_pass *pass, int threads) {
    const xl_tiling tiling = cut(grid);
    const int64_t across = xl_divide_up(grid.columns, tiling.tile_columns);
    const int64_t down = grid.slabs ? grid.slabs : xl_divide_up(grid.rows, tiling.tile_rows);
#pragma omp parallel for schedule(static) if (threads > 1 && down * across > 1)
    for (int64_t index = 0; index < down * across; index++) {
        const xl_tile tile = xl_tile_at(tiling, index / across, index % across, dtype, pass);
        kernel(args, &tile);
    }
}
