// Checks a dataset's targets, and connects them to a graph.
#include "worker/data/batch.h"

#include <float.h>
#include <inttypes.h>

#include "core/memory.h"
#include "worker/data/tokens.h"
#include "worker/graph/ops/rounding.h"

static xl_shape squeezed_sample(xl_shape batch) {
    xl_shape shape = {0};
    for (int i = 1; i < batch.rank; i++)
        if (batch.size[i] != 1)
            shape.size[shape.rank++] = batch.size[i];
    return shape;
}

static bool is_dense(const xl_batch *batch) {
    return squeezed_sample(batch->samples.targets.shape).rank >= 2;
}

// `shape` with the last two sizes of `other`.
static xl_shape with_pixels_of(xl_shape shape, xl_shape other) {
    for (int back = 1; back <= 2; back++)
        shape.size[shape.rank - back] = other.size[other.rank - back];
    return shape;
}

xl_status xl_check_targets_move(const xl_batch *batch) {
    const xl_shape inputs = batch->samples.inputs.shape;
    const xl_shape targets = batch->samples.targets.shape;
    if (!is_dense(batch) || xl_same_shape(targets, with_pixels_of(targets, inputs)))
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
    const bool moved = is_dense(batch) && xl_batch_pipeline(batch, arena, pipeline) == XL_OK &&
                       pipeline->moves.count;
    return moved ? &pipeline->moves : NULL;
}

bool xl_targets_fit(const xl_batch *batch, xl_shape shape) {
    xl_arena *arena = xl_arena_new();
    const xl_shape targets =
        xl_moved_shape(batch->samples.targets.shape, moves_of_targets(batch, arena));
    xl_arena_free(arena);
    return xl_same_shape(squeezed_sample(targets), squeezed_sample(shape));
}

// The shape of the targets that become `output`, before any crop.
static xl_shape stored_shape(const xl_batch *batch, xl_shape output, const xl_moves *moves) {
    const xl_shape targets = batch->samples.targets.shape;
    output.size[0] = targets.size[0];
    return moves ? with_pixels_of(output, targets) : output;
}

static int64_t sample_of(const xl_array *targets, int64_t element) {
    return element / xl_elements_from(targets->shape, 1);
}

xl_status xl_batch_labels(const xl_batch *batch, xl_graph *graph, int64_t classes,
                          int64_t ignore_index, xl_tensor **labels) {
    if (batch->samples.tokens)
        return xl_token_labels(batch, graph, classes, labels);
    const xl_array *targets = &batch->samples.targets;
    const char *source = batch->samples.targets_source;
    const int64_t count = xl_elements(targets->shape);
    void *numbers = NULL;
    XL_TRY(xl_allocate_pages(graph->arena, count * sizeof(int32_t), source, &numbers));
    for (int64_t i = 0; i < count; i++) {
        const double label = xl_array_value(targets, i);
        const bool is_class = label >= 0 && label < (double)classes && label == floor(label);
        if (!is_class && label != (double)ignore_index)
            return xl_fail_option(batch->dataset, NULL,
                                  "sample %" PRId64 " of %s has label %s, but the model's classes "
                                  "are 0 to %" PRId64 ": correct the label, or the size of the "
                                  "last layer, or make it the loss's ignore_index",
                                  sample_of(targets, i), source, xl_number_text(label).text,
                                  classes - 1);
        ((int32_t *)numbers)[i] = (int32_t)label;
    }
    *labels = xl_op_gather_moved_labels(graph, (xl_array){XL_I32, targets->shape, numbers},
                                        moves_of_targets(batch, graph->arena), batch->capacity);
    return XL_OK;
}

typedef struct {
    double low, high;
    const char *remedy;
} target_range;

static xl_status check_targets(const xl_batch *batch, xl_shape output, target_range range) {
    const xl_array *targets = &batch->samples.targets;
    const char *source = batch->samples.targets_source;
    if (batch->samples.tokens)
        return xl_fail_option(batch->dataset, NULL,
                              "its targets are the next tokens: use the task LanguageModeling");
    if (!xl_targets_fit(batch, output))
        return xl_fail_option(batch->dataset, NULL,
                              "%s has shape %s, but the model gives each sample an output of shape "
                              "%s: make them agree, since targets are never broadcast",
                              source, xl_shape_text(targets->shape).text,
                              xl_shape_text(xl_sample_shape(output)).text);
    const int64_t count = xl_elements(targets->shape);
    for (int64_t i = 0; i < count; i++) {
        const double target = xl_array_value(targets, i);
        if (!(target >= range.low && target <= range.high))
            return xl_fail_option(
                batch->dataset, NULL, "sample %" PRId64 " of %s has the target %s, %s",
                sample_of(targets, i), source, xl_number_text(target).text, range.remedy);
    }
    return XL_OK;
}

static xl_status gather_targets(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                target_range range, xl_tensor **targets) {
    XL_TRY(check_targets(batch, output, range));
    xl_array values = batch->samples.targets;
    if (values.dtype == XL_BOOL)
        values.dtype = XL_U8;
    if (values.dtype != XL_U8)
        XL_TRY(xl_array_to_f32(graph->arena, &values, batch->samples.targets_source));
    const xl_moves *moves = moves_of_targets(batch, graph->arena);
    values.shape = stored_shape(batch, output, moves);
    const int64_t channels = xl_channels_last(output);
    float *affine = XL_NEW_ARRAY(graph->arena, float, 2 * channels);
    for (int64_t i = 0; i < channels; i++)
        affine[2 * i + 1] = 1;
    xl_tensor *exact = xl_op_gather_inputs(
        graph, (xl_input_source){values, channels, affine, moves}, batch->capacity);
    exact->dtype = XL_F32;
    *targets = xl_op_round(graph, exact);
    return XL_OK;
}

xl_status xl_batch_targets(const xl_batch *batch, xl_graph *graph, xl_shape output,
                           xl_tensor **targets) {
    const target_range finite = {-FLT_MAX, FLT_MAX,
                                 "which is not a finite fp32 number: fill or drop it"};
    return gather_targets(batch, graph, output, finite, targets);
}

xl_status xl_batch_probabilities(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                 xl_tensor **targets) {
    const target_range unit = {0, 1, "which is no probability: give each class one from 0 to 1"};
    return gather_targets(batch, graph, output, unit, targets);
}

xl_status xl_batch_likeliest_labels(const xl_batch *batch, xl_graph *graph, xl_shape output,
                                    xl_tensor **labels) {
    const double tolerance = 0.02; // for probabilities that were rounded when they were saved
    const xl_array *targets = &batch->samples.targets;
    const char *source = batch->samples.targets_source;
    const int64_t classes = output.size[1];
    const xl_moves *moves = moves_of_targets(batch, graph->arena);
    xl_shape shape = stored_shape(batch, output, moves);
    shape.size[1] = 1;
    const int64_t plane = xl_elements_from(shape, 2);
    void *numbers = NULL;
    XL_TRY(xl_allocate_pages(graph->arena, xl_elements(shape) * sizeof(int32_t), source, &numbers));
    for (int64_t i = 0; i < shape.size[0] * plane; i++) {
        const int64_t first = i / plane * classes * plane + i % plane;
        double sum = 0;
        double top = 0;
        for (int32_t label = 0; label < classes; label++) {
            const double probability = xl_array_value(targets, first + label * plane);
            sum += probability;
            if (probability > top) {
                top = probability;
                ((int32_t *)numbers)[i] = label;
            }
        }
        if (fabs(sum - 1) > tolerance)
            return xl_fail_option(batch->dataset, NULL,
                                  "the class probabilities of sample %" PRId64 " of %s add up to "
                                  "%g: make that 1 or, if a sample may have any number of labels, "
                                  "set task.loss to BCEWithLogitsLoss",
                                  i / plane, source, sum);
    }
    *labels = xl_op_gather_moved_labels(graph, (xl_array){XL_I32, shape, numbers}, moves,
                                        batch->capacity);
    return XL_OK;
}
