// Matches a dataset's labels to a model's logits, and reads logits on the host.
#include "worker/task/labels.h"

#include <inttypes.h>

xl_shape xl_label_shape(const xl_comparison *comparison) {
    const xl_shape output = comparison->output->shape;
    xl_shape shape = {0};
    for (int i = 0; i < output.rank; i++)
        if (i != comparison->class_dimension)
            shape.size[shape.rank++] = output.size[i];
    return shape;
}

xl_status xl_add_class_targets(const xl_object *loss, xl_graph *graph, const xl_batch *batch,
                               xl_comparison *comparison) {
    const xl_shape output = comparison->output->shape;
    const int64_t classes = output.size[comparison->class_dimension];
    if (classes > XL_MAX_CLASSES)
        return xl_fail_option(loss, NULL, "the model has %" PRId64 " outputs, past the limit of %d",
                              classes, XL_MAX_CLASSES);
    const xl_loss_type *type = xl_type_of_loss(loss);
    comparison->ignore_index =
        type->ignore_index ? type->ignore_index(loss) : XL_DEFAULT_IGNORE_INDEX;
    const xl_shape labels = xl_label_shape(comparison);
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
