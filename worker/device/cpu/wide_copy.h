// An fp32 copy of a bf16 operand, for processors that cannot multiply bf16. Before AVX-512,
// oneDNN's own conversion takes many times as long as the product.
#pragma once

#include "worker/device/cpu/onednn.h"

// The copy has the operand's strides: `rows` runs of `length` values, `pitch` apart.
typedef struct {
    uint16_t *original; // NULL if there is no copy
    int64_t rows, length, pitch;
} xl_wide_copy;

// Only the operand's outermost dimension may have gaps.
xl_wide_copy xl_plan_wide_copy(const xl_dnnl_operand *operand);
void xl_fill_wide_copy(const xl_wide_copy *self, float *copy);
void xl_write_back_wide_copy(const xl_wide_copy *self, const float *copy);
