// The op that gives whole-numbered inputs to an Embedding.
#pragma once

#include "worker/graph/graph.h"

// `values` is XL_F32, [samples, ...], in host memory that outlives the graph. The result is XL_I32.
xl_tensor *xl_op_gather_ids(xl_graph *graph, xl_array values, xl_buffer *staged, int64_t capacity);
