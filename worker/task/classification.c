// Classification: one class, or any number of labels, for each sample or for each of its pixels.
#include <inttypes.h>

#include "worker/data/arrangement.h"
#include "worker/graph/ops/metrics.h"
#include "worker/task/json_values.h"
#include "worker/task/labels.h"

typedef struct {
    xl_object object;
    const xl_object *loss;
    xl_texts classes;
} classification;

static const xl_option options[] = {
    XL_OBJECT(classification, loss,
              "Compares logits with labels; BCEWithLogitsLoss for multi-label",
              .kind = &xl_loss_kind, .fallback = "CrossEntropyLoss"),
    XL_TEXTS(classification, classes, "A name for each class; the dataset's if left out",
             .neutral = true),
    {0},
};

static bool is_multi_label(const classification *self) {
    return xl_type_of_loss(self->loss)->targets == XL_FLAG_TARGETS;
}

static xl_status settle(void *task, xl_arena *arena) {
    const xl_object *loss = ((const classification *)task)->loss;
    if (xl_type_of_loss(loss)->targets == XL_VALUE_TARGETS)
        return xl_fail_option(task, "loss",
                              "%s is a loss for numbers: use the task Regression, or "
                              "CrossEntropyLoss or BCEWithLogitsLoss",
                              loss->component->name);
    return XL_OK;
}

// Names the two usual mistakes. The targets' own checks find the rest.
static xl_status check_output(const classification *self, const xl_batch *batch,
                              const xl_object *model, const xl_comparison *comparison) {
    const xl_shape output = comparison->output->shape;
    const bool one_target_each = xl_targets_fit(batch, XL_SHAPE(1));
    if (one_target_each && xl_elements_from(output, 2) > 1)
        return xl_fail_option(model, NULL,
                              "gives each sample an output of shape %s, but Classification needs "
                              "[classes]: end with Flatten and a Linear layer",
                              xl_shape_text(xl_sample_shape(output)).text);
    if (is_multi_label(self) && one_target_each && output.size[1] > 1)
        return xl_fail_option(self, "loss",
                              "%s needs a 0 or 1 for each of the model's %" PRId64
                              " outputs, but %s has one number for each sample: use "
                              "CrossEntropyLoss for class numbers",
                              self->loss->component->name, output.size[1],
                              batch->samples.targets_source);
    if (self->classes.count && self->classes.count != output.size[1])
        return xl_fail_option(self, "classes",
                              "has %d names: give one for each of the model's %" PRId64 " outputs",
                              self->classes.count, output.size[1]);
    return XL_OK;
}

// A single flag learns the second of two named classes.
static bool flags_second_class(const classification *self, xl_texts names, int64_t outputs) {
    return is_multi_label(self) && outputs == 1 && names.count == 2;
}

static xl_status check_renaming(const classification *self, const xl_samples *samples) {
    const xl_texts own = samples->classes;
    const bool is_table = xl_arrangement_of(samples)->labels_are_text;
    const int first = flags_second_class(self, own, self->classes.count);
    if (!is_table && !samples->reader.read)
        return XL_OK;
    for (int i = 0; i < self->classes.count && first + i < own.count; i++)
        for (int j = 0; j < own.count && strcmp(self->classes.items[i], own.items[first + i]) != 0;
             j++)
            if (strcmp(self->classes.items[i], own.items[j]) == 0)
                return xl_fail_option(
                    self, "classes", "only renames, but the data's class %d is '%s': %s", j,
                    own.items[j],
                    is_table ? "to choose the order, move this list to the dataset's `classes`"
                             : "leave this list out, or give it the data's order");
    return XL_OK;
}

static xl_status check_labels(const classification *self, const xl_batch *batch) {
    if (xl_arrangement_of(&batch->samples)->target_scale.channels)
        return xl_fail_option(batch->dataset, "standardize",
                              "labels cannot be standardised: remove `targets`");
    return check_renaming(self, &batch->samples);
}

// Folders are numbered in order. Beside data that only has numbers, a missing one shifts the rest.
static xl_status check_no_class_missing(const classification *self, const xl_batch *batch,
                                        int64_t outputs) {
    const xl_samples *samples = &batch->samples;
    if (!samples->reader.read || !samples->classes.count)
        return XL_OK;
    const bool training_is_unnamed = samples->training && !samples->training->classes.count;
    const int64_t numbered = training_is_unnamed ? outputs : xl_count_classes(self->loss, samples);
    if (samples->classes.count >= numbered)
        return XL_OK;
    return xl_fail_option(batch->dataset, NULL,
                          "names %d classes, but is used with data that only numbers its %" PRId64
                          ", so they cannot be matched: give every class a folder, in the order of "
                          "those numbers, with allow_empty if need be",
                          samples->classes.count, numbered);
}

static xl_status build(const void *task, xl_graph *graph, const xl_batch *batch,
                       const xl_object *model) {
    const classification *self = task;
    XL_TRY(check_labels(self, batch));
    xl_comparison comparison = {.class_dimension = 1};
    graph->wanted_outputs =
        self->classes.count ? self->classes.count : xl_count_classes(self->loss, &batch->samples);
    XL_TRY(xl_build_model(graph, batch, model, &comparison.output));
    XL_TRY(check_output(self, batch, model, &comparison));
    xl_tensor *logits = comparison.output;
    XL_TRY(check_no_class_missing(self, batch, logits->shape.size[1]));
    XL_TRY(is_multi_label(self)
               ? xl_batch_probabilities(batch, graph, logits->shape, &comparison.targets)
               : xl_add_class_targets(self->loss, graph, batch, &comparison));
    XL_TRY(xl_type_of_loss(self->loss)->build(self->loss, graph, &comparison));
    xl_add_metric(graph, graph->objective);
    if (graph->training || (is_multi_label(self) && logits->shape.size[1] > XL_MAX_METRIC_CHANNELS))
        xl_add_metric(graph, comparison.accuracy);
    else if (is_multi_label(self))
        xl_op_flag_metrics(graph, logits, comparison.targets);
    else
        xl_op_label_metrics(graph, xl_op_logit_rows(graph, logits, 1), comparison.labels,
                            comparison.ignore_index);
    return XL_OK;
}

static json_t *class_fields(xl_texts names, xl_likeliest choice) {
    json_t *fields = json_pack("{sI}", "class", (json_int_t)choice.label);
    if (choice.label < names.count)
        json_object_set_new(fields, "name", json_string(names.items[choice.label]));
    json_object_set_new(fields, "probability", xl_json_number(choice.probability));
    return fields;
}

static json_t *label_list(xl_texts names, const float *logits, int64_t classes) {
    json_t *labels = json_array();
    for (int64_t label = 0; label < classes; label++) {
        const xl_likeliest choice = {label, 1 / (1 + exp(-(double)logits[label]))};
        if (logits[label] > 0)
            json_array_append_new(labels, class_fields(names, choice));
    }
    return labels;
}

static xl_likeliest likelier_of_two(const xl_array *output) {
    return xl_find_likeliest((float[]){0, *(const float *)output->data}, 2, 1);
}

static json_t *class_map(const xl_array *output) {
    const int64_t plane = xl_elements_from(output->shape, 1);
    json_t *map = json_array();
    for (int64_t pixel = 0; pixel < plane; pixel++) {
        const xl_likeliest choice =
            xl_find_likeliest((const float *)output->data + pixel, output->shape.size[0], plane);
        json_array_append_new(map, json_integer(choice.label));
    }
    return xl_json_nested(map, xl_sample_shape(output->shape));
}

static json_t *label_masks(const xl_array *output) {
    json_t *masks = json_array();
    for (int64_t i = 0; i < xl_elements(output->shape); i++)
        json_array_append_new(masks, json_integer(xl_array_value(output, i) > 0));
    return xl_json_nested(masks, output->shape);
}

static void interpret(const void *task, const xl_samples *training, const xl_array *output,
                      json_t *fields) {
    const classification *self = task;
    const xl_texts names = self->classes.count || !training ? self->classes : training->classes;
    const int64_t classes = output->shape.size[0];
    const bool per_pixel = xl_elements(output->shape) > classes;
    if (per_pixel && is_multi_label(self))
        json_object_set_new(fields, "masks", label_masks(output));
    else if (per_pixel)
        json_object_set_new(fields, "class_map", class_map(output));
    else if (flags_second_class(self, names, classes))
        json_object_update_new(fields, class_fields(names, likelier_of_two(output)));
    else if (is_multi_label(self))
        json_object_set_new(fields, "labels", label_list(names, output->data, classes));
    else
        json_object_update_new(fields,
                               class_fields(names, xl_find_likeliest(output->data, classes, 1)));
}

const xl_task_type xl_classification = {
    .component = {&xl_task_kind, "Classification",
                  .help = "Predicts classes of samples or pixels; logs loss, accuracy, top5 and "
                          "macro_f1",
                  .size = sizeof(classification), .options = options, .settle = settle},
    .build = build,
    .interpret = interpret,
};
