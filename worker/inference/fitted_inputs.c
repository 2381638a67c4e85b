// The files become the pieces of a source, which is finished as validation data would be.
#include "worker/inference/fitted_inputs.h"

#include <inttypes.h>

#include "worker/data/array_files.h"
#include "worker/data/csv/csv_dataset.h"
#include "worker/data/transforms/chain.h"
#include "worker/data/wrappers.h"

// The first dataset, within this one, that gives the input of that name. `own` is this one's.
static const xl_dataset *dataset_of(const xl_dataset *dataset, const char *own, const char *name) {
    const xl_objects members = xl_members_of(dataset);
    if (strcmp(own, name) == 0)
        return dataset;
    for (int i = 0; i < members.count; i++) {
        const bool names = dataset->object.component == &xl_stack_dataset.component;
        const xl_dataset *found =
            dataset_of((const xl_dataset *)members.items[i],
                       names ? strrchr(members.items[i]->path, '.') + 1 : own, name);
        if (found)
            return found;
    }
    return NULL;
}

const json_t *xl_first_fitted_input(const json_t *fitted, const char **name) {
    void *first = json_object_iter(json_object_get(fitted, "inputs"));
    *name = json_object_iter_key(first);
    return json_object_iter_value(first);
}

const xl_dataset *xl_innermost_dataset(const xl_dataset *dataset) {
    while (xl_members_of(dataset).count)
        dataset = (const xl_dataset *)xl_members_of(dataset).items[0];
    return dataset;
}

static const xl_dataset *table_within(const xl_dataset *dataset) {
    dataset = dataset ? xl_innermost_dataset(dataset) : NULL;
    return dataset && dataset->object.component == &xl_csv_dataset.component ? dataset : NULL;
}

static xl_status read_array(const xl_collector *collector, const json_t *record, xl_piece *piece) {
    const char *name = strcmp(collector->name, XL_ONLY_INPUT) ? collector->name : "inputs";
    XL_TRY(xl_open_array(collector->arena, piece->path, name, &piece->stored));
    xl_input_record expected = {0};
    xl_shape_from_json(json_object_get(record, "shape"), &expected.stored);
    xl_shape *shape = &piece->stored.array.shape;
    if (xl_elements(expected.stored) == 1 && shape->rank == 1)
        *shape = XL_SHAPE(shape->size[0], 1);
    else if (shape->rank == expected.stored.rank && shape->rank < XL_MAX_RANK)
        *shape = xl_stacked_shape(1, *shape);
    if (shape->rank != expected.stored.rank + 1 || xl_elements(*shape) == 0 ||
        (shape->rank != 4 && !xl_same_shape(xl_sample_shape(*shape), expected.stored)))
        return xl_fail_input_shape(piece->path, *shape, &expected);
    return XL_OK;
}

static xl_status read_piece(xl_collector *collector, const xl_dataset *table, const json_t *records,
                            xl_field *input, xl_piece *piece, xl_table *read) {
    const char *path = piece->path;
    const char *extension = strrchr(path, '.');
    const bool is_npy = extension && strcmp(extension, ".npy") == 0;
    if (table && !is_npy && !xl_is_array_archive(path))
        return xl_collect_new_table(table, collector, input, piece, read);
    if (json_object_size(records) > 1 && !xl_is_array_archive(path))
        return xl_fail(XL_BAD_INPUT,
                       "the run has several inputs, and %s cannot give '%s': save them all by name "
                       "in one .npz or .safetensors file",
                       path, input->name);
    return read_array(collector, json_object_get(records, input->name), piece);
}

static xl_status add_input(xl_collector *collector, const xl_datamodule *data,
                           const json_t *records, xl_new_inputs *inputs, xl_source *source) {
    const char *name = collector->name;
    const xl_dataset *usual =
        dataset_of((data->val ? data->val : data->train)->dataset, XL_ONLY_INPUT, name);
    const xl_dataset *table = table_within(dataset_of(data->train->dataset, XL_ONLY_INPUT, name));
    xl_field input = {name};
    if (usual && source->inputs.count)
        input.transform =
            xl_without_chance(collector->arena, xl_first_transforms(collector->arena, usual));
    for (int i = 0; i < inputs->files.count; i++) {
        const char *path = inputs->files.items[i];
        xl_piece piece = {.path = path};
        XL_TRY(read_piece(collector, table, records, &input, &piece, &inputs->tables[i]));
        const int64_t count = piece.stored.array.shape.size[0];
        XL_PUSH(collector->arena, input.pieces, piece);
        if (source->inputs.count && count != inputs->counts[i])
            return xl_fail(XL_BAD_INPUT,
                           "%s has %" PRId64 " samples of '%s', but %" PRId64
                           " of '%s': give every input the same number",
                           path, count, name, inputs->counts[i], source->inputs.items[0].name);
        source->count += source->inputs.count ? 0 : count;
        inputs->counts[i] = count;
    }
    XL_PUSH(collector->arena, source->inputs, input);
    return XL_OK;
}

xl_status xl_read_fitted_inputs(xl_arena *arena, const xl_datamodule *data,
                                const xl_input_record *record, xl_new_inputs *inputs) {
    const xl_samples training = {.classes = record->classes, .fitted = record->fitted};
    xl_collector collector = xl_new_collector(arena, &training);
    collector.predicts = true;
    xl_arena_free(collector.brief);
    collector.brief = arena; // the tables are read again for their rows
    inputs->tables = XL_NEW_ARRAY(arena, xl_table, inputs->files.count);
    xl_source source = {0};
    json_t *records = json_object_get(record->fitted, "inputs");
    json_t *unused = NULL;
    json_object_foreach (records, collector.name, unused)
        XL_TRY(add_input(&collector, data, records, inputs, &source));
    xl_samples samples;
    XL_TRY(
        xl_finish_source(data->train->dataset, &collector, &source, (xl_selection){0}, &samples));
    inputs->values = samples.inputs;
    inputs->arrangement = *samples.arrangement;
    return XL_OK;
}
