// Which samples each step, rank and pass takes. All of it is arithmetic on the config.
#pragma once

#include "worker/graph/step.h"

typedef struct {
    int64_t samples;          // in an epoch
    int64_t batch_size;       // over all ranks
    int64_t micro_batch_size; // 0 if the batch is not cut
    bool shuffle, drop_last;
    uint64_t seed;
    int rank, ranks;
    const struct xl_order *order; // of a sampler or a split; may be NULL
} xl_batching;

int64_t xl_batches_per_epoch(const xl_batching *batching);
// Over all ranks; smaller than the batch size only in an epoch's last batch.
int64_t xl_batch_rows(const xl_batching *batching, int64_t step);
xl_step_shape xl_batching_shape(const xl_batching *batching);

// Fills this rank's passes for the batch of `step`, counted from the start of the run, and the
// dataset index of each of their rows: [passes, capacity]. Any thread may ask for any step.
void xl_assign_batch(const xl_batching *batching, int64_t step, xl_pass *passes, int64_t *samples);
