// Connects a dataset's inputs, through its transforms, to a graph.
#include "worker/data/batch.h"

#include "worker/data/stream/stream.h"
#include "worker/data/tokens.h"
#include "worker/data/transforms/chain.h"

xl_objects xl_batch_transforms(const xl_batch *batch, int variant, xl_object *between,
                               xl_arena *arena) {
    const xl_objects parts[] = {
        batch->samples.variants.count ? batch->samples.variants.items[variant] : (xl_objects){0},
        {&between, between != NULL},
        batch->dataset->transform};
    xl_objects all = {0};
    for (int part = 0; part < XL_COUNT_OF(parts); part++)
        for (int i = 0; i < parts[part].count; i++)
            XL_PUSH(arena, all, parts[part].items[i]);
    return all;
}

xl_status xl_batch_pipeline(const xl_batch *batch, xl_arena *arena, xl_pipeline *pipeline) {
    if (batch->stream) {
        *pipeline = xl_stream_staging(batch->stream)->tail;
        return XL_OK;
    }
    xl_chain chain;
    XL_TRY(xl_plan_chain(arena, batch->dataset, xl_batch_transforms(batch, 0, NULL, arena),
                         (xl_chain_input){batch->samples.inputs.dtype == XL_U8 ? XL_U8 : XL_F32,
                                          xl_sample_shape(batch->samples.inputs.shape)},
                         &chain));
    *pipeline = chain.tail;
    return XL_OK;
}

xl_status xl_batch_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor **inputs) {
    if (batch->samples.tokens)
        return xl_token_inputs(batch, graph, inputs);
    xl_pipeline *pipeline = XL_NEW(graph->arena, xl_pipeline);
    XL_TRY(xl_batch_pipeline(batch, graph->arena, pipeline));
    float *affine = XL_NEW_ARRAY(graph->arena, float, 2 * pipeline->channels);
    for (int64_t i = 0; i < pipeline->channels; i++) {
        affine[2 * i] = (float)pipeline->centre[i];
        affine[2 * i + 1] = (float)pipeline->scale[i];
    }
    xl_input_source source = {batch->samples.inputs, pipeline->channels, affine,
                              pipeline->moves.count ? &pipeline->moves : NULL, pipeline->fills};
    if (batch->stream) {
        source.values = xl_stream_staging(batch->stream)->inputs;
        source.staged = xl_stage_inputs(batch->stream, graph->variables->heap);
    }
    if (source.moves)
        XL_TRY(xl_check_targets_move(batch, xl_shape_of_targets(batch), source.values.shape));
    *inputs = xl_op_gather_inputs(graph, source, batch->capacity);
    xl_attach_ids(batch, graph, *inputs);
    return XL_OK;
}
