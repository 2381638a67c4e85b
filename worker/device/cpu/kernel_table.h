// The kernels as compiled for one instruction set.
#pragma once

#include "worker/device/kernels/list.h"

typedef void xl_cpu_kernel(const void *args, const xl_tile *tile);

typedef struct {
    const char *instruction_set;
    xl_cpu_kernel *kernels[XL_KERNEL_COUNT];
} xl_cpu_kernel_table;

// The widest that this processor runs. EXPLAUNCH_MAX_CPU_ISA (avx2 or baseline) lowers it.
const xl_cpu_kernel_table *xl_cpu_kernels(void);
// Spreads the call's tiles over `threads`.
void xl_cpu_run_kernel(xl_cpu_kernel *kernel, const void *args, xl_grid grid, xl_dtype dtype,
                       const xl_pass *pass, int threads);
