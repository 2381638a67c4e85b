// Attention on the CPU: a thread takes a key head, and its query heads a block of rows at a time.
#pragma once

#include "worker/device/kernels/attention_softmax.h"

// Where a thread's fp32 matrices begin in its part of the workspace.
typedef struct {
    int64_t key_columns, value_rows;                               // forward
    int64_t key_rows, value_columns, key_gradient, value_gradient; // backward
    int64_t query, result, output_gradient;                        // of one block
    int64_t scores, probabilities, probability_gradients;          // of one block
    int64_t end;
} xl_attention_places;

// Grid: one row for each sample and key head, and one slab for each thread.
typedef struct {
    xl_attention_args attention;
    xl_attention_softmax_args softmax;
    void *const *workspace; // which is allocated after planning
    xl_attention_places places;
    int64_t block_rows;
    int64_t width, pitch; // the head size and the number of keys, padded to whole packs
} xl_attention_heads_args;

// Every size of a product is padded to this, the widest pack.
enum { XL_ATTENTION_PADDING = 16 };

#if defined(XL_LANES) && !defined(__cplusplus)
#include "worker/device/cpu/attention_blocks.h"
#elif defined(XL_LANES)
// Only the CPU's plan of the attention routine calls it.
XL_KERNEL(attention_heads) {
}
#endif
