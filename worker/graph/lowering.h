// What ops use to emit calls. Buffers have no addresses yet, so each pointer in a call's arguments
// is bound to its buffer; the bindings also tell the memory plan when each buffer is in use.
#pragma once

#include "worker/graph/graph.h"

typedef struct {
    void *field;
    const xl_buffer *buffer;
} xl_binding;

struct xl_lowering {
    xl_graph *graph;
    xl_heap *heap;
    const xl_backend *backend;
    xl_program *program;
    XL_LIST(xl_binding) bindings;
    XL_LIST(xl_buffer *) scratch;
    xl_call_time time; // of the calls being emitted
    const char *scope;

    xl_buffer *control;           // an xl_control
    xl_buffer *samples;           // the ticket's dataset indices
    xl_buffer *optimizer_scalars; // the ticket's, for each group
    xl_buffer *sums;   // what one pass produces: gradients, then statistics, then metric sums
    xl_buffer *totals; // those over all passes and ranks; the same buffer if it can be
    int64_t statistics_offset, metrics_offset; // in floats
    struct xl_deferred_sums *deferred;         // see column_sums.h
};

void *xl_emit_call(xl_lowering *lowering, xl_call call, size_t args_bytes);

// Each returns the call's arguments. Those that are not pointers follow as designated initialisers.
#define XL_EMIT(lowering, name, type, area, ...)                                           \
    ((xl_##name##_args *)xl_emit_call(lowering,                                            \
                                      (xl_call){.kind = XL_CALL_KERNEL,                    \
                                                .id = XL_KERNEL_##name,                    \
                                                .dtype = (type),                           \
                                                .grid = (area),                            \
                                                .args = &(xl_##name##_args){__VA_ARGS__}}, \
                                      sizeof(xl_##name##_args)))
#define XL_EMIT_ROUTINE(lowering, name, type, ...)                                         \
    ((xl_##name##_args *)xl_emit_call(lowering,                                            \
                                      (xl_call){.kind = XL_CALL_ROUTINE,                   \
                                                .id = XL_ROUTINE_##name,                   \
                                                .dtype = (type),                           \
                                                .args = &(xl_##name##_args){__VA_ARGS__}}, \
                                      sizeof(xl_##name##_args)))

// `field` is a pointer in the arguments of the latest call. A NULL buffer leaves it NULL.
void xl_bind(xl_lowering *lowering, void *field, xl_buffer *buffer);

static inline xl_grid xl_flat_grid(int64_t elements) {
    return (xl_grid){.rows = 1, .columns = elements};
}

static inline xl_grid xl_matrix_grid(int64_t rows, int64_t columns) {
    return (xl_grid){.rows = rows, .columns = columns};
}

static inline xl_grid xl_row_grid(int64_t rows, int64_t columns) {
    return (xl_grid){.rows = rows, .columns = columns, .whole_rows = true};
}

// The two stages of a column reduction: partial sums of slabs, then the sum of those.
xl_grid xl_slab_grid(const xl_lowering *lowering, int64_t rows, int64_t columns);
static inline xl_grid xl_partials_grid(xl_grid slabs) {
    return (xl_grid){.rows = slabs.slabs, .columns = slabs.columns, .slabs = 1};
}

xl_buffer *xl_scratch(xl_lowering *lowering, int64_t elements, xl_dtype dtype);
// Gives the op's output a buffer. A call that reads `overwritable` element by element may name it.
xl_buffer *xl_output_buffer(xl_lowering *lowering, xl_op *op, xl_buffer *overwritable);
xl_buffer *xl_floats(xl_lowering *lowering, xl_buffer *parent, int64_t first, int64_t count);

// These accept NULL: the tensor's fp32 values or activations, and its values in the compute type.
xl_buffer *xl_values(const xl_tensor *tensor);
xl_buffer *xl_rounded_values(const xl_tensor *tensor);

// Where to write a contribution to the tensor's gradient, or NULL if it needs none. Once written,
// hand it to xl_add_gradient.
xl_buffer *xl_gradient_buffer(xl_lowering *lowering, const xl_tensor *tensor,
                              xl_buffer *overwritable);
void xl_add_gradient(xl_lowering *lowering, xl_tensor *tensor, xl_buffer *contribution);

// c = a b, where `a` and `b` are of `dtype`.
xl_matmul_args *xl_emit_product(xl_lowering *lowering, xl_dtype dtype, xl_matmul_args shape,
                                xl_buffer *a, xl_buffer *b, xl_buffer *c);

// Starts summing a buffer over the ranks; later calls see the result after the finish.
void xl_emit_start_sum(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype);
// The same for giving every rank each rank's equal part of the buffer, or one rank's whole.
void xl_emit_start_gather(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype);
void xl_emit_start_broadcast(xl_lowering *lowering, xl_buffer *buffer, xl_dtype dtype, int root);
void xl_emit_finish_sums(xl_lowering *lowering);
