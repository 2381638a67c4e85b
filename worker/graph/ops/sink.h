// What the ops that fill metric sums share.
#pragma once

#include "worker/graph/ops/fusion.h"

// The first member of such an op. Its output is its sums.
typedef struct {
    xl_op op;
    int first_sum;
    xl_buffer *gradient; // of the first input, which an objective writes in its forward pass
} xl_sink_op;

void *xl_add_sink(xl_graph *graph, const xl_op_type *type, int64_t sums, xl_tensor *const *inputs);
// `sum` and `count` are among the op's own sums. `targets` is how many a full pass has.
void xl_make_objective(xl_graph *graph, const xl_sink_op *sink, int sum, int count,
                       int64_t targets);
void xl_objective_backward(xl_op *op, xl_lowering *lowering);

xl_buffer *xl_sink_sums(xl_sink_op *sink, xl_lowering *lowering);
// Where a kernel writes `rows` rows of addends for the op's sums; the second call adds them up.
xl_buffer *xl_score_rows(xl_sink_op *sink, xl_lowering *lowering, int64_t rows);
void xl_emit_score_sums(xl_sink_op *sink, xl_lowering *lowering, xl_buffer *scores, int64_t rows);

// The targets in fp32, and in the element order of `outputs`.
xl_tensor *xl_align_targets(xl_graph *graph, xl_tensor *targets, const xl_tensor *outputs);
// Host memory that outlives the graph, on the device. Accepts NULL.
xl_buffer *xl_constant_floats(xl_lowering *lowering, const float *values, int64_t count);
