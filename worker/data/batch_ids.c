// Lets an Embedding take a dataset's inputs, where they are whole numbers.
#include "worker/data/batch.h"

#include <inttypes.h>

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

void xl_attach_ids(const xl_batch *batch, xl_graph *graph, xl_tensor *inputs) {
    const xl_array *values = &batch->samples.inputs;
    if (values->dtype != XL_F32 || batch->dataset->transform.count)
        return;
    const int64_t place = place_of_largest_id(values->data, xl_elements(values->shape));
    if (place < 0)
        return;
    xl_tensor *ids = xl_op_gather_ids(graph, *values, batch->capacity);
    const char *source = batch->samples.inputs_source;
    ids->ids = ids;
    ids->largest_id = (int64_t)xl_array_value(values, place);
    ids->largest_id_in =
        xl_format(graph->arena, "sample %" PRId64 " of %s",
                  place / xl_elements_from(values->shape, 1), source ? source : "the inputs");
    inputs->ids = ids;
}
