// Collects any dataset's data as a source.
#include "worker/data/source/source.h"

#include <inttypes.h>

xl_collector xl_new_collector(xl_arena *arena, const xl_samples *training) {
    const json_t *known = training ? json_object_get(training->fitted, "tables") : NULL;
    return (xl_collector){arena, xl_arena_new(), training,
                          xl_own_json(arena, known ? json_deep_copy(known) : json_object()),
                          XL_ONLY_INPUT};
}

xl_field xl_field_of(xl_arena *arena, const char *name, xl_piece piece) {
    xl_field field = {name};
    XL_PUSH(arena, field.pieces, piece);
    return field;
}

xl_objects xl_join_transforms(xl_arena *arena, xl_objects first, xl_objects second) {
    xl_objects both = {0};
    for (int i = 0; i < first.count + second.count; i++)
        XL_PUSH(arena, both, i < first.count ? first.items[i] : second.items[i - first.count]);
    return both;
}

xl_status xl_check_samples(const xl_dataset *dataset, const xl_samples *samples) {
    const xl_shape inputs = samples->inputs.shape;
    const xl_shape targets = samples->targets.shape;
    if (xl_elements(inputs) == 0 || xl_elements_from(inputs, 1) > INT32_MAX)
        return xl_fail_option(dataset, NULL,
                              "the inputs have shape %s: there must be a sample, of 1 to 2^31 - 1 "
                              "elements",
                              xl_shape_text(inputs).text);
    if (targets.rank == 0 || targets.size[0] != inputs.size[0])
        return xl_fail_option(dataset, NULL,
                              "there are %" PRId64 " inputs, but %s has shape %s: give one target "
                              "for each input",
                              inputs.size[0], samples->targets_source, xl_shape_text(targets).text);
    return XL_OK;
}

static xl_status collect_opened(const xl_dataset *dataset, const xl_collector *collector,
                                xl_source *source) {
    xl_arena *arena = collector->arena;
    xl_samples *samples = XL_NEW(arena, xl_samples);
    XL_TRY(xl_open_dataset(dataset, arena, collector->training, samples));
    if (samples->tokens)
        return xl_fail_option(dataset, NULL,
                              "windows of tokens cannot be wrapped: choose them with `range`, a "
                              "glob in TokenDataset's `path`, a sampler or datamodule.split");
    XL_TRY(xl_check_samples(dataset, samples));
    const char *path = samples->inputs_source ? samples->inputs_source : dataset->object.path;
    source->count = samples->inputs.shape.size[0];
    XL_PUSH(arena, source->inputs,
            xl_field_of(arena, collector->name,
                        (xl_piece){{samples->inputs}, path, dataset, .samples = samples}));
    source->targets = xl_field_of(arena, NULL,
                                  (xl_piece){{samples->targets},
                                             samples->targets_source,
                                             dataset,
                                             .samples = samples,
                                             .classes = samples->classes});
    return XL_OK;
}

xl_status xl_collect(const xl_dataset *dataset, xl_collector *collector, xl_source *source) {
    const xl_dataset_type *type = (const xl_dataset_type *)dataset->object.component;
    *source = (xl_source){0};
    return type->collect ? type->collect(dataset, collector, source)
                         : collect_opened(dataset, collector, source);
}

xl_status xl_open_collected(const void *dataset, xl_arena *arena, xl_samples *samples) {
    xl_collector collector = xl_new_collector(arena, samples->training);
    xl_source source;
    xl_status status = xl_collect(dataset, &collector, &source);
    if (status == XL_OK)
        status =
            xl_finish_source(dataset, &collector, &source, (xl_selection){source.count}, samples);
    xl_arena_free(collector.brief);
    return status;
}

xl_status xl_ask_to_standardize(const void *dataset, xl_texts names, xl_source *source) {
    for (int i = 0; i < names.count; i++) {
        bool found = strcmp(names.items[i], "targets") == 0;
        if (found)
            source->targets.standardized_by = dataset;
        for (int input = 0; input < source->inputs.count; input++) {
            xl_field *field = &source->inputs.items[input];
            if (strcmp(names.items[i], "inputs") == 0 || strcmp(names.items[i], field->name) == 0) {
                field->standardized_by = dataset;
                found = true;
            }
        }
        if (!found)
            return xl_fail_option(dataset, "standardize",
                                  "expected a list of `inputs`, `targets` or an input's name, not "
                                  "'%s'",
                                  names.items[i]);
    }
    return XL_OK;
}
