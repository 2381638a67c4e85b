// Converts between a bf16 operand and its fp32 copy.
#include "worker/device/cpu/wide_copy.h"

#include "core/instruction_sets.h"

enum { BLOCK = 16384 };

xl_wide_copy xl_plan_wide_copy(const xl_dnnl_operand *operand) {
    int64_t count = 1;
    xl_wide_copy self = {.original = (uint16_t *)operand->address, .rows = 1};
    for (int i = 0; i < operand->rank; i++) {
        count *= operand->size[i];
        if (operand->size[i] > 1 && operand->stride[i] > self.pitch) {
            self.rows = operand->size[i];
            self.pitch = operand->stride[i];
        }
    }
    if (self.rows * self.pitch == count)
        self.rows = 1;
    self.length = count / self.rows;
    return self;
}

XL_WIDEST_VECTORS static void convert_run(uint16_t *original, float *copy, int64_t count,
                                          bool widens) {
    if (widens)
        for (int64_t i = 0; i < count; i++)
            copy[i] = xl_from_bf16(original[i]);
    else
        for (int64_t i = 0; i < count; i++)
            original[i] = xl_to_bf16(copy[i]);
}

static void convert(const xl_wide_copy *self, float *copy, bool widens) {
#pragma omp parallel for collapse(2) schedule(static) if (self->rows * self->length > BLOCK)
    for (int64_t row = 0; row < self->rows; row++)
        for (int64_t column = 0; column < self->length; column += BLOCK) {
            const int64_t first = row * self->pitch + column;
            convert_run(self->original + first, copy + first, xl_min(BLOCK, self->length - column),
                        widens);
        }
}

void xl_fill_wide_copy(const xl_wide_copy *self, float *copy) {
    convert(self, copy, true);
}

void xl_write_back_wide_copy(const xl_wide_copy *self, const float *copy) {
    convert(self, (float *)copy, false);
}
