// Lets an Embedding take a dataset's inputs, where they are whole numbers.
#include "worker/data/batch.h"

#include <inttypes.h>

#include "worker/data/stream/stream.h"
#include "worker/graph/ops/gather_ids.h"

// Returns -1 unless every value is an id. From 2^24 on, a float may have been rounded to one.
static int64_t place_of_largest_id(const float *values, int64_t count) {
    int64_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!(values[i] >= 0 && values[i] < 0x1p24F && values[i] == (float)(int32_t)values[i]))
            return -1;
        if (values[i] > values[largest])
            largest = i;
    }
    return largest;
}

static xl_tensor *gather_ids(const xl_batch *batch, xl_graph *graph) {
    xl_stream *stream = batch->stream;
    xl_tensor *ids = xl_op_gather_ids(
        graph, stream ? xl_stream_staging(stream)->inputs : batch->samples.inputs,
        stream ? xl_stage_inputs(stream, graph->variables->heap) : NULL, batch->capacity);
    ids->ids = ids;
    return ids;
}

xl_tensor *xl_streamed_ids(const xl_batch *batch, xl_graph *graph) {
    xl_tensor *ids = gather_ids(batch, graph);
    ids->largest_id = XL_ANY_ID;
    xl_stream_ids(batch->stream, ids);
    return ids;
}

void xl_attach_ids(const xl_batch *batch, xl_graph *graph, xl_tensor *inputs) {
    const xl_array *values = &batch->samples.inputs;
    if (values->dtype != XL_F32)
        return;
    for (int i = 0; i < xl_max(batch->samples.variants.count, 1); i++)
        if (xl_batch_transforms(batch, i, NULL, graph->arena).count)
            return;
    if (batch->stream) {
        inputs->ids = xl_streamed_ids(batch, graph);
        return;
    }
    const int64_t place = place_of_largest_id(values->data, xl_elements(values->shape));
    if (place < 0)
        return;
    inputs->ids = gather_ids(batch, graph);
    inputs->ids->largest_id = (int64_t)xl_array_value(values, place);
    inputs->ids->largest_id_in =
        xl_sample_name(&batch->samples, place / xl_elements_from(values->shape, 1), graph->arena);
}
