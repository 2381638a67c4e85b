// Instantiates every kernel. Compiled once for each instruction set, named by XL_INSTRUCTION_SET.
#include "worker/device/cpu/lanes.h"

#include "worker/device/cpu/kernel_table.h"

// The copy of the arguments lets the compiler see that the kernel's stores cannot change them.
#define DEFINE_KERNEL(name)                                                 \
    static void run_##name(const void *arguments, const xl_tile *at) {      \
        const xl_##name##_args args = *(const xl_##name##_args *)arguments; \
        const xl_pass pass = *at->pass;                                     \
        xl_tile tile = *at;                                                 \
        tile.pass = &pass;                                                  \
        if (tile.dtype == XL_BF16) {                                        \
            tile.dtype = XL_BF16;                                           \
            xl_##name##_kernel(&args, tile);                                \
        } else {                                                            \
            tile.dtype = XL_F32;                                            \
            xl_##name##_kernel(&args, tile);                                \
        }                                                                   \
    }
XL_KERNELS(DEFINE_KERNEL)

xl_winograd_kernel XL_WINOGRAD_FOR(XL_INSTRUCTION_SET);

#define LIST_KERNEL(name) run_##name,
#define DEFINE_TABLE(set)                            \
    const xl_cpu_kernel_table xl_##set##_kernels = { \
        #set, {XL_KERNELS(LIST_KERNEL)}, XL_LANES > 4 ? XL_WINOGRAD_FOR(set) : NULL}
#define DEFINE_TABLE_FOR(set) DEFINE_TABLE(set)
DEFINE_TABLE_FOR(XL_INSTRUCTION_SET);
