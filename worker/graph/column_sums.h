// Column sums that nothing reads before their bucket is sent. They wait, and share one launch.
#pragma once

#include "worker/graph/lowering.h"

// `sums` is a part of the lowering's own.
void xl_defer_column_sums(xl_lowering *lowering, xl_buffer *matrix, xl_dtype dtype, int64_t rows,
                          int64_t width, xl_buffer *sums);
void xl_emit_deferred_sums(xl_lowering *lowering);

// Whether the op being differentiated is all that gives the variable a gradient, so that no later
// call adds to it.
bool xl_is_sole_gradient(const xl_tensor *variable);

// Where a kernel over `slabs` writes its [slabs, columns] part in a variable's gradient; NULL if
// that needs none. Once written, hand it to the second.
xl_buffer *xl_partial_gradient(xl_lowering *lowering, const xl_tensor *variable, xl_grid slabs);
void xl_add_partial_gradient(xl_lowering *lowering, xl_tensor *variable, xl_grid slabs,
                             xl_buffer *partials);
