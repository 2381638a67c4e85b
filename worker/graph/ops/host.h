// Ops through which the host gives a graph its tokens, and takes a result.
#pragma once

#include "worker/graph/graph.h"

// XL_I32. The host copies the values into the tensor's buffer before each launch.
xl_tensor *xl_op_host_ids(xl_graph *graph, xl_shape shape);
// Leaves `x` as fp32 in PyTorch's order, in a buffer that the host can read between collecting one
// launch and making the next. The step must have one pass.
xl_tensor *xl_op_host_result(xl_graph *graph, xl_tensor *x);
