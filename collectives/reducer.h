// Sums or copies buffers over all ranks, in place, while the step goes on computing.
#pragma once

#include <stdint.h>

#include "core/arena.h"
#include "core/dtype.h"

// All ranks start the same sums in the same order, and all receive the same bits.
typedef struct xl_reducer xl_reducer;
struct xl_reducer {
    // Begins once the work issued so far has run. `data` is device memory, XL_BF16, XL_F32,
    // XL_F64 or XL_I64.
    xl_status (*start)(xl_reducer *self, void *data, int64_t count, xl_dtype dtype);
    // Optional. Moves started sums along without waiting.
    xl_status (*progress)(xl_reducer *self);
    // Work issued after this sees all that was started complete.
    xl_status (*finish)(xl_reducer *self);
    // As `start`, but `data` has an equal part for each rank, and each part is copied from its
    // rank.
    xl_status (*gather)(xl_reducer *self, void *data, int64_t count, xl_dtype dtype);
    // As `start`, but all of `data` is copied from one rank.
    xl_status (*broadcast)(xl_reducer *self, void *data, int64_t count, xl_dtype dtype, int root);

    // For a profile: the transfers that are over once the work issued to `stream` has run. A
    // reducer may leave out those that only `finish` ends.
    int64_t sums_ended;
    void *stream;
};

// Both are collective, and so is freeing their arena.
xl_status xl_open_mpi_reducer(xl_arena *arena, xl_reducer **reducer);
// Part of the CUDA module. `stream` is the cudaStream_t that computes.
xl_status xl_open_nccl_reducer(xl_arena *arena, void *stream, bool share_gpu, bool reproducible,
                               xl_reducer **reducer);
// Also part of the CUDA module. Polls for a failure that would leave the device waiting for ever.
xl_status xl_check_nccl_reducer(xl_reducer *reducer);
int xl_nccl_version(void);
