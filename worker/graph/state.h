// Device tensors besides the model's variables that a checkpoint must hold.
#pragma once

#include "worker/graph/variables.h"

typedef struct xl_state {
    const char *name;   // in the checkpoint: "optimizer/exp_avg/0.weight"
    xl_dtype dtype;     // of 4 or 8 bytes
    xl_shape shape;     // PyTorch's, of the whole tensor
    int64_t interleave; // as a variable's; 0 counts as 1
    xl_buffer *values;  // what this rank holds; may be NULL if that is nothing
    // Each rank holds one run of the stored elements, perhaps empty, and those follow each other in
    // rank order. `first` is where this rank's starts.
    bool sharded;
    int64_t first;
    // Optional. The tensor that stands in for it, if a run branches from a checkpoint without it.
    const char *stand_in;
    bool zeros_stand_in; // in that case instead
} xl_state;

// Every rank declares the same tensors in the same order, before the heap is allocated.
static inline void xl_keep_state(xl_heap *heap, xl_state state) {
    XL_PUSH(heap->arena, heap->state, xl_duplicate(heap->arena, &state, sizeof state));
}

// One value for each element of the variable, named "PREFIX/VARIABLE".
static inline xl_state xl_state_like(xl_arena *arena, const char *prefix,
                                     const xl_variable *variable, xl_buffer *values) {
    return (xl_state){xl_format(arena, "%s/%s", prefix, variable->name), variable->dtype,
                      variable->shape, variable->interleave, values};
}
