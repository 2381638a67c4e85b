// Compiles a function for several instruction sets, of which the loader picks the widest that runs.
#pragma once

// Only for loops with no product of floats, which some versions could fuse with a sum.
#ifdef __x86_64__
#define XL_WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define XL_WIDEST_VECTORS
#endif
