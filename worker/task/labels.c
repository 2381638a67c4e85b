// Matches a dataset's labels to a model's logits, and reads logits on the host.
#include "worker/task/labels.h"

#include <inttypes.h>

// The output's, without its class dimension.
static xl_shape label_shape(const xl_comparison *comparison) {
    const xl_shape output = comparison->output->shape;
    xl_shape shape = {0};
    for (int i = 0; i < output.rank; i++)
        if (i != comparison->class_dimension)
            shape.size[shape.rank++] = output.size[i];
    return shape;
}

static int64_t ignore_index_of(const xl_object *loss) {
    const xl_loss_type *type = xl_type_of_loss(loss);
    return type->ignore_index ? type->ignore_index(loss) : XL_DEFAULT_IGNORE_INDEX;
}

int64_t xl_count_classes(const xl_object *loss, const xl_samples *samples) {
    const xl_array *targets = &samples->targets;
    const int64_t width = xl_elements_from(targets->shape, 1);
    if (!targets->data || targets->shape.rank > 2)
        return 0;
    if (width > 1 || xl_type_of_loss(loss)->targets != XL_CLASS_TARGETS)
        return width;
    const double ignored = (double)ignore_index_of(loss);
    int64_t classes = xl_max(samples->classes.count, 1);
    for (int64_t i = 0; i < xl_elements(targets->shape); i++) {
        const double label = xl_array_value(targets, i);
        if (label != ignored && label >= 0 && label < XL_MAX_CLASSES) // others are refused later
            classes = xl_max(classes, (int64_t)label + 1);
    }
    return classes;
}

xl_status xl_add_class_targets(const xl_object *loss, xl_graph *graph, const xl_batch *batch,
                               xl_comparison *comparison) {
    const xl_shape output = comparison->output->shape;
    const int64_t classes = output.size[comparison->class_dimension];
    if (classes > XL_MAX_CLASSES)
        return xl_fail_option(loss, NULL, "the model has %" PRId64 " outputs, past the limit of %d",
                              classes, XL_MAX_CLASSES);
    comparison->ignore_index = ignore_index_of(loss);
    const xl_shape labels = label_shape(comparison);
    if (xl_targets_fit(batch, labels))
        return xl_batch_labels(batch, graph, classes, comparison->ignore_index,
                               &comparison->labels);
    if (comparison->class_dimension == 1 && xl_targets_fit(batch, output)) {
        XL_TRY(xl_batch_probabilities(batch, graph, output, &comparison->targets));
        return xl_batch_likeliest_labels(batch, graph, output, &comparison->labels);
    }
    xl_shape expected = labels;
    expected.size[0] = batch->samples.targets.shape.size[0];
    return xl_fail_option(
        batch->dataset, NULL,
        "%s has shape %s, but the model gives each sample logits of shape %s, "
        "which need class numbers of shape %s: change the targets or the model",
        batch->samples.targets_source, xl_shape_text(batch->samples.targets.shape).text,
        xl_shape_text(xl_sample_shape(output)).text, xl_shape_text(expected).text);
}

xl_likeliest xl_find_likeliest(const float *logits, int64_t classes, int64_t stride) {
    int64_t label = 0;
    for (int64_t i = 1; i < classes; i++)
        if (logits[i * stride] > logits[label * stride])
            label = i;
    double denominator = 0;
    for (int64_t i = 0; i < classes; i++)
        denominator += exp((double)logits[i * stride] - logits[label * stride]);
    return (xl_likeliest){label, 1 / denominator};
}
