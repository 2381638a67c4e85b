// Matrix products through oneDNN.
#include "worker/device/cpu/onednn.h"

enum { A, B, BIAS, C };

static dnnl_status_t describe(const void *args, const xl_dnnl_layout *layouts,
                              const_dnnl_primitive_attr_t attributes, dnnl_engine_t engine,
                              dnnl_primitive_desc_t *descriptor) {
#if DNNL_VERSION_MAJOR >= 3
    return dnnl_matmul_primitive_desc_create(descriptor, engine, layouts[A], layouts[B],
                                             layouts[BIAS], layouts[C], attributes);
#else
    dnnl_matmul_desc_t matmul;
    const dnnl_status_t status =
        dnnl_matmul_desc_init(&matmul, layouts[A], layouts[B], layouts[BIAS], layouts[C]);
    return status ? status
                  : dnnl_primitive_desc_create(descriptor, &matmul, attributes, engine, NULL);
#endif
}

static xl_dnnl_operand matrix(int argument, const void *address, xl_dtype dtype, int64_t rows,
                              int64_t columns, bool transposed) {
    return (xl_dnnl_operand){.argument = address ? argument : 0,
                             .address = address,
                             .dtype = dtype,
                             .rank = 2,
                             .size = {rows, columns},
                             .stride = {transposed ? 1 : columns, transposed ? rows : 1}};
}

xl_status xl_cpu_plan_matmul(xl_dnnl *library, xl_call *call) {
    const xl_matmul_args *args = call->args;
    xl_dnnl_request request = {
        {[A] = matrix(DNNL_ARG_SRC, args->a, call->dtype, args->m, args->k, args->transpose_a),
         [B] = matrix(DNNL_ARG_WEIGHTS, args->b, call->dtype, args->k, args->n, args->transpose_b),
         [BIAS] = matrix(DNNL_ARG_BIAS, args->epilogue.bias, call->dtype, 1, args->n, false),
         [C] = matrix(DNNL_ARG_DST, args->c, args->c_dtype, args->m, args->n, false)},
        .relu = args->epilogue.relu,
        .describe = describe,
        .smallest_piece = xl_smallest_piece(128, xl_min(args->m, args->n) * args->k),
        .piece_multiple = 16};
    xl_dnnl_operand *operands = request.operands;
    if (args->m >= args->n)
        operands[A].cut = operands[C].cut = 1;
    else
        operands[B].cut = operands[BIAS].cut = operands[C].cut = 2;
    return xl_dnnl_plan(library, call, &request);
}
