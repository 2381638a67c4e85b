// The kernels as compiled for one instruction set.
#pragma once

#include "worker/device/kernels/list.h"

typedef void xl_cpu_kernel(const void *args, const xl_tile *tile);

// Does one item of a plan (winograd.h), in a thread's own `memory`.
struct xl_winograd;
typedef void xl_winograd_kernel(const struct xl_winograd *plan, int64_t item, float *addends,
                                float *memory);
#define XL_WINOGRAD_NAME(set) xl_##set##_winograd
#define XL_WINOGRAD_FOR(set) XL_WINOGRAD_NAME(set)

typedef struct {
    const char *instruction_set;
    xl_cpu_kernel *kernels[XL_KERNEL_COUNT];
    xl_winograd_kernel *winograd; // NULL where vectors are too narrow to beat oneDNN
} xl_cpu_kernel_table;

// The widest that this processor runs. EXPLAUNCH_MAX_CPU_ISA (avx2 or baseline) lowers it.
const xl_cpu_kernel_table *xl_cpu_kernels(void);
// Spreads the call's tiles over `threads`.
void xl_cpu_run_kernel(xl_cpu_kernel *kernel, const void *args, xl_grid grid, xl_dtype dtype,
                       const xl_pass *pass, int threads);
