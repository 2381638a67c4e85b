// Batch norm as a part of an architecture.
#pragma once

#include "worker/model/layer.h"

// With PyTorch's defaults, under `name`. Its weight starts at `weight_value`.
xl_tensor *xl_add_batch_norm(xl_graph *graph, const char *name, xl_tensor *x, double weight_value);
