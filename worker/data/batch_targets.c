// Checks a dataset's targets, and connects them to a graph.
#include "worker/data/batch.h"

#include "core/memory.h"
#include "worker/data/stream/stream.h"
#include "worker/data/tokens.h"
#include "worker/graph/ops/rounding.h"

xl_shape xl_shape_of_targets(const xl_batch *batch) {
    return batch->stream ? xl_stream_staging(batch->stream)->targets : batch->samples.targets.shape;
}

xl_status xl_check_targets_move(const xl_batch *batch, xl_shape targets, xl_shape inputs) {
    if (!xl_targets_are_dense(targets) ||
        xl_same_shape(targets, xl_with_pixels_of(targets, inputs)))
        return XL_OK;
    return xl_fail_option(
        batch->dataset, "transform",
        "crops and flips must move the targets too, but %s has shape %s and the "
        "inputs %s: give both the same last two sizes, or remove those transforms",
        batch->samples.targets_source, xl_shape_text(targets).text, xl_shape_text(inputs).text);
}

// The crops and flips that the targets share with their inputs; NULL if there are none.
static const xl_moves *moves_of_targets(const xl_batch *batch, xl_arena *arena) {
    xl_pipeline *pipeline = XL_NEW(arena, xl_pipeline);
    const bool moved = xl_targets_are_dense(xl_shape_of_targets(batch)) &&
                       xl_batch_pipeline(batch, arena, pipeline) == XL_OK && pipeline->moves.count;
    return moved ? &pipeline->moves : NULL;
}

// MixUp and CutMix turn a class number into a probability for each of the model's classes.
static bool mixes_labels(const xl_batch *batch) {
    return batch->stream && xl_stream_staging(batch->stream)->mixes &&
           xl_elements_from(xl_shape_of_targets(batch), 1) == 1;
}

static bool fit_as_stored(const xl_batch *batch, xl_shape shape) {
    xl_arena *arena = xl_arena_new();
    const xl_shape targets =
        xl_moved_shape(xl_shape_of_targets(batch), moves_of_targets(batch, arena));
    xl_arena_free(arena);
    return xl_same_shape(xl_squeezed_sample(targets), xl_squeezed_sample(shape));
}

bool xl_targets_fit(const xl_batch *batch, xl_shape shape) {
    return mixes_labels(batch) ? shape.rank == 2 : fit_as_stored(batch, shape);
}

// The shape of the targets that become `output`, before any crop.
static xl_shape stored_shape(const xl_batch *batch, xl_shape output, const xl_moves *moves) {
    const xl_shape targets = xl_shape_of_targets(batch);
    output.size[0] = targets.size[0];
    return moves ? xl_with_pixels_of(output, targets) : output;
}

static xl_status check_known_targets(const xl_batch *batch, xl_target_rule rule) {
    xl_samples samples = batch->samples;
    samples.inputs_source = samples.targets_source;
    if (mixes_labels(batch) && rule.classes > 1)
        rule = xl_rule_before_mixing(rule);
    int64_t sample = 0;
    const xl_status status =
        samples.targets.data ? xl_apply_target_rule(rule, &samples.targets, &sample) : XL_OK;
    return xl_blame(xl_name_bad_sample(status, &samples, sample), batch->dataset, NULL);
}

static xl_status stage(const xl_batch *batch, xl_graph *graph, xl_target_rule rule,
                       xl_input_source *source) {
    return xl_stage_targets(batch->stream, graph->variables->heap, rule,
                            xl_elements_from(source->values.shape, 1), &source->staged);
}

static xl_status fill_labels(const xl_batch *batch, xl_arena *arena, xl_target_rule rule,
                             xl_array *labels) {
    const xl_array *targets = &batch->samples.targets;
    int32_t *numbers = NULL;
    XL_TRY(xl_allocate_pages(arena, xl_array_bytes(labels), batch->samples.targets_source,
                             (void **)&numbers));
    labels->data = numbers;
    if (rule.use == XL_LIKELIEST_CLASSES)
        xl_find_likeliest_classes(targets, rule.classes, numbers);
    else
        for (int64_t i = 0, count = xl_elements(labels->shape); i < count; i++)
            numbers[i] = (int32_t)xl_array_value(targets, i);
    return XL_OK;
}

static xl_status gather_labels(const xl_batch *batch, xl_graph *graph, xl_target_rule rule,
                               xl_shape shape, xl_tensor **labels) {
    XL_TRY(check_known_targets(batch, rule));
    xl_input_source source = {{XL_I32, shape}, .moves = moves_of_targets(batch, graph->arena)};
    XL_TRY(batch->stream ? stage(batch, graph, rule, &source)
                         : fill_labels(batch, graph->arena, rule, &source.values));
    *labels = xl_op_gather_labels(graph, source, batch->capacity);
    return XL_OK;
}

xl_status xl_batch_labels(const xl_batch *batch, xl_graph *graph, int64_t classes,
                          int64_t ignore_index, xl_tensor **labels) {
    if (batch->samples.tokens)
        XL_TRY(xl_token_labels(batch, graph, classes, labels));
    if (batch->samples.tokens && !batch->stream)
        return XL_OK;
    return gather_labels(batch, graph, (xl_target_rule){XL_CLASS_NUMBERS, classes, ignore_index},
                         xl_shape_of_targets(batch), labels);
}

xl_status xl_batch_likeliest_labels(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                    xl_tensor **labels) {
    xl_shape shape = stored_shape(batch, output, moves_of_targets(batch, graph->arena));
    shape.size[1] = 1;
    return gather_labels(batch, graph, (xl_target_rule){XL_LIKELIEST_CLASSES, output.size[1]},
                         shape, labels);
}

static xl_status check_targets(const xl_batch *batch, xl_shape output, xl_target_rule rule) {
    if (batch->samples.tokens)
        return xl_fail_option(batch->dataset, NULL,
                              "its targets are the next tokens: use the task LanguageModeling");
    if (!(rule.classes > 1 ? xl_targets_fit : fit_as_stored)(batch, output))
        return xl_fail_option(batch->dataset, NULL,
                              "%s has shape %s, but the model gives each sample an output of shape "
                              "%s: make them agree, since targets are never broadcast",
                              batch->samples.targets_source,
                              xl_shape_text(batch->samples.targets.shape).text,
                              xl_shape_text(xl_sample_shape(output)).text);
    return check_known_targets(batch, rule);
}

static xl_status gather_targets(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                xl_target_rule rule, xl_tensor **targets) {
    XL_TRY(check_targets(batch, output, rule));
    const int64_t channels = xl_channels_last(output);
    float *affine = XL_NEW_ARRAY(graph->arena, float, 2 * channels);
    for (int64_t i = 0; i < channels; i++)
        affine[2 * i + 1] = 1;
    xl_input_source source = {batch->stream ? (xl_array){XL_F32} : batch->samples.targets, channels,
                              affine, moves_of_targets(batch, graph->arena)};
    source.values.shape = stored_shape(batch, output, source.moves);
    if (source.values.dtype == XL_BOOL)
        source.values.dtype = XL_U8;
    if (batch->stream)
        XL_TRY(stage(batch, graph, rule, &source));
    else if (source.values.dtype != XL_U8)
        XL_TRY(xl_array_to_f32(graph->arena, &source.values, batch->samples.targets_source));
    xl_tensor *exact = xl_op_gather_inputs(graph, source, batch->capacity);
    exact->dtype = XL_F32;
    *targets = xl_op_round(graph, exact);
    return XL_OK;
}

xl_status xl_batch_targets(const xl_batch *batch, xl_graph *graph, xl_shape output,
                           xl_tensor **targets) {
    return gather_targets(batch, graph, output, (xl_target_rule){XL_FINITE_NUMBERS}, targets);
}

xl_status xl_batch_probabilities(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                 xl_tensor **targets) {
    return gather_targets(batch, graph, output, (xl_target_rule){XL_PROBABILITIES, output.size[1]},
                          targets);
}
