// A step has one list of rows for all its gathers, so if one input streams, all do.
#include "worker/data/named_inputs.h"

#include "worker/data/transforms/chain.h"

static xl_status plan_each(const xl_loader *loader, const xl_batching *batching, xl_device *device,
                           xl_batch *batch, bool *streams) {
    xl_loader *unpadded = xl_duplicate(device->arena, loader, sizeof *loader);
    unpadded->collate_fn = NULL;
    for (int i = -1; i < batch->others.count; i++) {
        xl_batch *input = i < 0 ? batch : &batch->others.items[i];
        if (!input->stream)
            XL_TRY(xl_plan_stream(i < 0 ? loader : unpadded, batching, device, input));
        *streams |= input->stream != NULL;
        if (input->stream && xl_stream_staging(input->stream)->mixes)
            return xl_fail_option(batch->dataset, "transform",
                                  "MixUp and CutMix cannot mix several inputs: remove them");
    }
    return XL_OK;
}

// Each crop but the first is one more input, with the first's samples and a stream of its own.
static void add_crops(xl_arena *arena, xl_loader *loader, xl_batch *batch) {
    const xl_dataset whole = *batch->dataset;
    xl_dataset cropped = {whole.object};
    const int crops = xl_with_one_crop(arena, whole.transform, 0, &cropped.transform);
    if (!crops)
        return;
    loader->image_cache_gib /= crops;
    batch->dataset = xl_duplicate(arena, &cropped, sizeof cropped);
    xl_batch other = {.samples = batch->samples, .capacity = batch->capacity};
    other.samples.targets = (xl_array){0};
    for (int crop = 1; crop < crops; crop++) {
        xl_with_one_crop(arena, whole.transform, crop, &cropped.transform);
        other.dataset = xl_duplicate(arena, &cropped, sizeof cropped);
        XL_PUSH(arena, batch->others, other);
    }
}

xl_status xl_plan_input_streams(const xl_loader *loader, const xl_batching *batching,
                                xl_device *device, xl_batch *batch) {
    const xl_arrangement *arrangement = xl_arrangement_of(&batch->samples);
    for (int i = 0; i < arrangement->other_inputs.count; i++) {
        const xl_other_input *other = &arrangement->other_inputs.items[i];
        XL_PUSH(device->arena, batch->others, {&other->dataset, other->samples, batch->capacity});
    }
    xl_loader *own = xl_duplicate(device->arena, loader, sizeof *loader);
    if (loader->averages_crops)
        add_crops(device->arena, own, batch);
    if (!batch->others.count)
        return xl_plan_stream(loader, batching, device, batch);
    bool streams = false;
    XL_TRY(plan_each(own, batching, device, batch, &streams));
    own->stream = streams;
    return streams ? plan_each(own, batching, device, batch, &streams) : XL_OK;
}

xl_status xl_add_named_inputs(const xl_batch *batch, xl_graph *graph, xl_tensor *first) {
    const xl_arrangement *arrangement = xl_arrangement_of(&batch->samples);
    if (!arrangement->input_name || graph->inputs.count)
        return XL_OK;
    XL_PUSH(graph->arena, graph->inputs, {arrangement->input_name, first});
    for (int i = 0; i < arrangement->other_inputs.count; i++) {
        xl_tensor *tensor = NULL;
        XL_TRY(xl_batch_inputs(&batch->others.items[i], graph, &tensor));
        XL_PUSH(graph->arena, graph->inputs, {arrangement->other_inputs.items[i].name, tensor});
    }
    return XL_OK;
}

xl_status xl_check_inputs_read(const xl_graph *graph, const xl_object *model) {
    for (int i = 0; i < graph->inputs.count && graph->inputs.count > 1; i++) {
        const xl_tensor *input = graph->inputs.items[i].tensor;
        if (!input->uses && !(input->ids && input->ids->uses))
            return xl_fail_option(model, NULL,
                                  "never reads the data's input '%s': list it in the `inputs` of "
                                  "a Graph's node, or take it out of the dataset",
                                  graph->inputs.items[i].name);
    }
    return XL_OK;
}
