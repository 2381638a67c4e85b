// Connects a dataset's inputs, through its transforms, to a graph.
#include "worker/data/batch.h"

#include "worker/data/tokens.h"

xl_status xl_batch_pipeline(const xl_batch *batch, xl_arena *arena, xl_pipeline *pipeline) {
    const xl_array *values = &batch->samples.inputs;
    *pipeline = (xl_pipeline){.sample = xl_sample_shape(values->shape),
                              .in_unit_range = values->dtype == XL_U8};
    if (batch->samples.tokens)
        return XL_OK;
    const int64_t channels = pipeline->sample.rank > 1 ? pipeline->sample.size[0] : 1;
    pipeline->channels = channels;
    pipeline->centre = XL_NEW_ARRAY(arena, double, channels);
    pipeline->scale = XL_NEW_ARRAY(arena, double, channels);
    pipeline->fills = xl_alloc(arena, sizeof(float) * XL_MAX_MOVES * channels);
    for (int64_t i = 0; i < channels; i++)
        pipeline->scale[i] = pipeline->in_unit_range ? 1.0 / 255 : 1;
    for (int i = 0; i < batch->dataset->transform.count; i++) {
        const xl_object *transform = batch->dataset->transform.items[i];
        XL_TRY(((const xl_transform_type *)transform->component)->append(transform, pipeline));
    }
    return XL_OK;
}

xl_status xl_batch_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor **inputs) {
    if (batch->samples.tokens)
        return xl_token_inputs(batch, graph, inputs);
    xl_pipeline *pipeline = XL_NEW(graph->arena, xl_pipeline);
    XL_TRY(xl_batch_pipeline(batch, graph->arena, pipeline));
    if (pipeline->moves.count)
        XL_TRY(xl_check_targets_move(batch));
    float *affine = XL_NEW_ARRAY(graph->arena, float, 2 * pipeline->channels);
    for (int64_t i = 0; i < pipeline->channels; i++) {
        affine[2 * i] = (float)pipeline->centre[i];
        affine[2 * i + 1] = (float)pipeline->scale[i];
    }
    const xl_input_source source = {batch->samples.inputs, pipeline->channels, affine,
                                    pipeline->moves.count ? &pipeline->moves : NULL,
                                    pipeline->fills};
    *inputs = xl_op_gather_inputs(graph, source, batch->capacity);
    xl_attach_ids(batch, graph, *inputs);
    return XL_OK;
}
