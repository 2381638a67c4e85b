// Adds up passes and ranks for `reproducible: any_ranks`. The totals replace the lowering's `sums`.
#pragma once

#include "collectives/buckets.h"
#include "worker/graph/step.h"

typedef struct xl_exact_sums xl_exact_sums;

// Comes after the lowering's `sums` are reserved.
xl_exact_sums *xl_reserve_exact_sums(xl_lowering *lowering, xl_step_shape shape);
// Adds a finished part of the gradient to the earlier passes', and returns what ranks must sum.
xl_buffer *xl_emit_exact_bucket(const xl_exact_sums *self, xl_lowering *lowering, xl_bucket bucket);
// Ends each pass. After the last it waits for all ranks' sums, and writes the totals.
void xl_emit_exact_totals(const xl_exact_sums *self, xl_lowering *lowering);
