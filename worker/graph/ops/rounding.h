// Targets in two precisions. Ordinary ops take only the compute type, while the fused losses and
// the metrics must not lose all but a target's first three digits to bf16. Neither has a gradient.
#pragma once

#include "worker/graph/graph.h"

// An fp32 batch in the compute type.
xl_tensor *xl_op_round(xl_graph *graph, xl_tensor *x);
// A batch in fp32: what it was before xl_op_round, if it came from there.
xl_tensor *xl_op_unround(xl_graph *graph, xl_tensor *x);
