// Matrices of 8-bit floats, their scales, and their products.
//
// Weights are scaled by their present largest magnitude. Inputs and gradients are scaled by that of
// the latest steps, over all passes and ranks, which lets one pass over memory cast them.
#pragma once

#include "worker/graph/lowering.h"

typedef enum { XL_FP8_WEIGHT, XL_FP8_INPUT, XL_FP8_GRADIENT, XL_FP8_ROLES } xl_fp8_role;

// Each of a graph's fp8 layers has one scale for each role.
typedef struct xl_fp8_scales xl_fp8_scales;

// A [rows, width] matrix, kept both ways, since products take operands only along their lines.
typedef struct {
    const xl_fp8_scales *scales;
    xl_fp8_role role;
    int layer;
    int64_t rows, width;
    xl_buffer *plain, *transposed; // either may be NULL
} xl_fp8_matrix;

// One of the two copies, as a product's operand.
typedef struct {
    const xl_fp8_matrix *matrix;
    bool transposed;
} xl_fp8_operand;

// Comes before the lowering's `sums` are reserved.
xl_fp8_scales *xl_reserve_fp8_scales(xl_graph *graph, int layers);
// Returns a matrix that each step's first pass casts from `values`, which are bf16.
const xl_fp8_matrix *xl_add_fp8_weight(xl_fp8_scales *self, int layer, xl_buffer *values,
                                       int64_t rows, int64_t width);
// The first begins each pass, and the second comes once the step's sums are known.
void xl_emit_fp8_scales(const xl_fp8_scales *self, xl_lowering *lowering);
void xl_emit_fp8_levels(const xl_fp8_scales *self, xl_lowering *lowering);

// Gives the matrix scratch for the copies that are wanted.
void xl_reserve_fp8_copies(xl_lowering *lowering, xl_fp8_matrix *matrix, bool plain,
                           bool transposed);
xl_grid xl_fp8_cast_grid(const xl_lowering *lowering, const xl_fp8_matrix *matrix);
xl_cast_fp8_args *xl_emit_fp8_cast(xl_lowering *lowering, const xl_fp8_matrix *matrix,
                                   xl_buffer *source);
// c = a b^T.
xl_matmul_args *xl_emit_fp8_product(xl_lowering *lowering, xl_fp8_operand a, xl_fp8_operand b,
                                    xl_buffer *c, xl_dtype c_dtype);
