// What the files of the streaming loader share.
#pragma once

#include "worker/data/collate.h"
#include "worker/data/scratch.h"
#include "worker/data/stream/stream.h"
#include "worker/data/transforms/chain.h"

// One part of each staged sample: its input, or its target in one of the forms that the task wants.
typedef struct {
    xl_target_rule rule;
    size_t row_bytes;
    xl_buffer *host;   // [slots, rows]
    xl_buffer *device; // [steps in flight, rows]; the same buffer where the device reads the host's
} xl_column;

typedef struct xl_image_cache xl_image_cache;

// Only `ring`, `cache` and `waited` change once threads run.
struct xl_stream {
    xl_device *device;
    const xl_loader *loader;
    xl_samples samples;
    const xl_object *collator; // NULL if samples are only stacked
    xl_collation collation;
    xl_chain *chains; // one for each variant
    int variants;
    xl_staging staging;
    bool moves_targets; // on the host
    bool scales_decoding, decodes_whole;
    XL_LIST(const xl_tensor *) ids;
    XL_LIST(xl_column) columns; // the inputs' comes first

    xl_step_shape shape;
    int workers; // 0 if the main thread reads
    int ahead;   // batches that are read before they are asked for
    int slots;   // those, and the ones that steps in flight still use
    struct xl_ring *ring;
    xl_image_cache *cache;
    double waited;
};

// One thread's memory for one sample.
typedef struct {
    xl_scratch_memory scratch;
    xl_image_pool *pool;
} xl_workbench;

// A sample after the host's transforms.
typedef struct {
    const void *values; // the input in PyTorch's order, or else NULL and
    xl_image image;
    float *target; // NULL if the task wants none
} xl_prepared;

// The result lasts until the bench is used again. An error names the sample.
xl_status xl_prepare_sample(const xl_stream *stream, int64_t index, xl_draw draw,
                            xl_workbench *bench, xl_prepared *prepared);
// Fills one row of the host's ring. `partner` is read only if the stream mixes.
void xl_stage_sample(const xl_stream *stream, const xl_prepared *own, const xl_prepared *partner,
                     xl_draw draw, xl_workbench *bench, int64_t row);

xl_status xl_open_image_cache(xl_arena *arena, int64_t samples, double bytes,
                              xl_image_cache **cache);
// Reads a sample. If it is an image file, sets `image` to the part that its chain will use.
xl_status xl_fetch_sample(const xl_stream *stream, int64_t index, xl_draw draw, xl_workbench *bench,
                          xl_sample *sample, xl_image *image, xl_source_part *source);

// A batch in the ring. Its rows stay as they are until as many more as steps in flight are taken.
typedef struct {
    int64_t first_row, rows;
    const xl_pass *passes;
} xl_staged_batch;

xl_status xl_take_batch(xl_stream *stream, const xl_batching *batching, int64_t number, int64_t end,
                        xl_staged_batch *staged);
// The threads that this rank's cores can run.
int xl_default_workers(const xl_device *device);
