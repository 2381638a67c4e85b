// Feeds a step with samples that do not live on the device. Threads read and transform each sample
// into a ring of staged batches, and the step gathers from that ring as it would from a dataset.
#pragma once

#include "worker/data/batch.h"
#include "worker/data/loader.h"
#include "worker/data/target_rule.h"

typedef struct xl_stream xl_stream;

// Gives the batch a stream if it needs one. Comes before its graph is built, and starts no thread.
xl_status xl_plan_stream(const xl_loader *loader, const xl_batching *batching, xl_device *device,
                         xl_batch *batch);

// Says in the next ticket of `step` which samples batch `number` has, and waits for them if they
// stream. A stream then reads on ahead, but never as far as batch `end`.
xl_status xl_write_batch(const xl_batch *batch, const xl_batching *batching, xl_step *step,
                         int64_t number, int64_t end);
// The seconds that this has waited since the previous call.
double xl_take_data_wait(xl_stream *stream);
// Reads all samples once, if they stream, and postpones a failure for each bad one (see
// problems.h). It takes the place of running the step, and needs no device memory.
xl_status xl_verify_batches(const xl_batch *batch, const xl_batching *batching);

// The rest serves batch.h.

// What is staged for each sample.
typedef struct {
    xl_array inputs;  // a type and a shape
    xl_shape targets; // before any mixing
    xl_pipeline tail;
    bool mixes;
} xl_staging;

const xl_staging *xl_stream_staging(const xl_stream *stream);
xl_buffer *xl_stage_inputs(xl_stream *stream, xl_heap *heap);
// Has each input checked against the largest_id that the model gives `ids`.
void xl_stream_ids(xl_stream *stream, const xl_tensor *ids);
// Rows of `width` int32 class numbers, or fp32 values. A mixed class number becomes probabilities.
xl_status xl_stage_targets(xl_stream *stream, xl_heap *heap, xl_target_rule rule, int64_t width,
                           xl_buffer **rows);
