// Connects a dataset's inputs, through its transforms, to a graph.
#include "worker/data/batch.h"

#include "worker/data/tokens.h"

xl_status xl_batch_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor **inputs) {
    if (batch->samples.tokens)
        return xl_token_inputs(batch, graph, inputs);
    const xl_array *values = &batch->samples.inputs;
    xl_pipeline pipeline = {.sample = xl_sample_shape(values->shape)};
    pipeline.channels = pipeline.sample.rank > 1 ? pipeline.sample.size[0] : 1;
    pipeline.centre = XL_NEW_ARRAY(graph->arena, double, pipeline.channels);
    pipeline.scale = XL_NEW_ARRAY(graph->arena, double, pipeline.channels);
    for (int64_t i = 0; i < pipeline.channels; i++)
        pipeline.scale[i] = values->dtype == XL_U8 ? 1.0 / 255 : 1;
    for (int i = 0; i < batch->dataset->transform.count; i++) {
        const xl_object *transform = batch->dataset->transform.items[i];
        XL_TRY(((const xl_transform_type *)transform->component)->append(transform, &pipeline));
    }
    float *affine = XL_NEW_ARRAY(graph->arena, float, 2 * pipeline.channels);
    for (int64_t i = 0; i < pipeline.channels; i++) {
        affine[2 * i] = (float)pipeline.centre[i];
        affine[2 * i + 1] = (float)pipeline.scale[i];
    }
    *inputs = xl_op_gather_inputs(graph, (xl_input_source){*values, pipeline.channels, affine},
                                  batch->capacity);
    xl_attach_ids(batch, graph, *inputs);
    return XL_OK;
}
