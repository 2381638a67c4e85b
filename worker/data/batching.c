// Step k takes the k-th total batch of its epoch's order, and each rank a contiguous part of that.
#include "worker/data/batching.h"

#include "core/numbers.h"
#include "worker/data/sampling/sampler.h"

int64_t xl_batches_per_epoch(const xl_batching *batching) {
    return batching->drop_last ? batching->samples / batching->batch_size
                               : xl_divide_up(batching->samples, batching->batch_size);
}

static int64_t first_position(const xl_batching *batching, int64_t step) {
    return step % xl_batches_per_epoch(batching) * batching->batch_size;
}

int64_t xl_batch_rows(const xl_batching *batching, int64_t step) {
    return xl_min(batching->batch_size, batching->samples - first_position(batching, step));
}

xl_step_shape xl_batching_shape(const xl_batching *batching) {
    const int64_t rows = xl_batch_rows(batching, 0);
    const int64_t micro = batching->micro_batch_size;
    if (!micro)
        return (xl_step_shape){1, xl_divide_up(rows, batching->ranks)};
    return (xl_step_shape){(int)xl_divide_up(xl_divide_up(rows, micro), batching->ranks),
                           xl_min(micro, rows)};
}

void xl_assign_batch(const xl_batching *batching, int64_t step, xl_pass *passes, int64_t *samples) {
    const xl_step_shape shape = xl_batching_shape(batching);
    const int64_t rows = xl_batch_rows(batching, step);
    // Ranks take whole micro-batches, so that those are the same at any rank count.
    const int64_t unit = xl_max(batching->micro_batch_size, 1);
    const int64_t units = xl_divide_up(rows, unit);
    const int64_t begin = unit * xl_share_begin(units, batching->rank, batching->ranks);
    const int64_t end =
        xl_min(rows, unit * xl_share_begin(units, batching->rank + 1, batching->ranks));
    for (int i = 0; i < shape.passes; i++) {
        const int64_t first = begin + i * shape.capacity;
        passes[i] = (xl_pass){.seed = batching->seed,
                              .step = step,
                              .first_position = first,
                              .rows = xl_max(0, xl_min(shape.capacity, end - first)),
                              .batch_rows = rows,
                              .index = i};
    }
    const xl_positions at = {batching->seed, step / xl_batches_per_epoch(batching),
                             first_position(batching, step) + begin, xl_max(end - begin, 0)};
    xl_order_rows(batching->order, batching->shuffle, batching->samples, at, samples);
}
