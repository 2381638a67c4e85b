// What the linear op shares with its fp8 form.
#pragma once

#include "worker/graph/fp8.h"
#include "worker/graph/ops/fusion.h"

typedef struct {
    xl_product_op product;
    int64_t rows, in, out;
    bool transposed;          // the weight is [in, out]
    bool defers_activation;   // to its only reader, which applies it while casting to fp8
    struct xl_fp8_layer *fp8; // NULL unless it multiplies in fp8
} xl_linear_op;

extern const xl_op_type xl_linear_type;

// Completes the forward pass, given the arguments of the product that fills the output's buffer.
void xl_finish_linear(xl_linear_op *self, xl_lowering *lowering, xl_matmul_args *product);

// Starts the backward pass.
void xl_pass_gradient_to_residual(xl_op *op, xl_lowering *lowering);

// Comes after fusion. Turns the linear ops that qualify to fp8; NULL if there are none.
const xl_fp8_scales *xl_choose_fp8_layers(xl_graph *graph, int64_t capacity);
