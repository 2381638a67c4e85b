// The gradient's norm of another order than 2, for clipping.
#pragma once

#include "worker/graph/lowering.h"

// One float: that norm of the summed gradient. NULL where the Euclidean norm serves.
xl_buffer *xl_emit_p_norm(xl_lowering *lowering);
