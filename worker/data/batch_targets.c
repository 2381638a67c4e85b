// Checks a dataset's targets, and connects them to a graph.
#include "worker/data/batch.h"

#include <inttypes.h>

#include "core/memory.h"
#include "worker/data/tokens.h"

xl_status xl_batch_labels(const xl_batch *batch, xl_graph *graph, int64_t classes,
                          int64_t ignore_index, xl_tensor **labels) {
    if (batch->samples.tokens)
        return xl_token_labels(batch, graph, classes, labels);
    const xl_array *targets = &batch->samples.targets;
    const char *source = batch->samples.targets_source;
    const int64_t count = targets->shape.size[0];
    if (xl_elements(targets->shape) != count)
        return xl_fail_option(batch->dataset, NULL,
                              "%s has shape %s, but each sample needs one class number: save "
                              "one-hot targets as their argmax",
                              source, xl_shape_text(targets->shape).text);
    void *numbers = NULL;
    XL_TRY(xl_allocate_pages(graph->arena, count * sizeof(int32_t), source, &numbers));
    for (int64_t i = 0; i < count; i++) {
        const double label = xl_array_value(targets, i);
        const bool is_class = label >= 0 && label < (double)classes && label == floor(label);
        if (!is_class && label != (double)ignore_index)
            return xl_fail_option(batch->dataset, NULL,
                                  "sample %" PRId64 " of %s has label %s, but the model's classes "
                                  "are 0 to %" PRId64
                                  ": correct the label, or the size of the last layer",
                                  i, source, xl_number_text(label).text, classes - 1);
        ((int32_t *)numbers)[i] = (int32_t)label;
    }
    *labels =
        xl_op_gather_labels(graph, (xl_array){XL_I32, XL_SHAPE(count), numbers}, batch->capacity);
    return XL_OK;
}
