// What evaluation, prediction and generation share.
#include "worker/inference/trained_model.h"

#include "core/describe.h"
#include "worker/data/csv/csv_dataset.h"
#include "worker/data/files/image_folder.h"
#include "worker/data/wrappers.h"
#include "worker/inference/fitted_inputs.h"
#include "worker/weights/weight_files.h"

static void accept_dataset(xl_dataset *dataset) {
    if (dataset->object.component == &xl_csv_dataset.component)
        xl_allow_ids(dataset);
    if (dataset->object.component == &xl_image_folder.component)
        xl_pass_over_other_formats(dataset, true);
    const xl_objects members = xl_members_of(dataset);
    for (int i = 0; i < members.count; i++)
        accept_dataset((xl_dataset *)members.items[i]);
}

void xl_accept_data_as_trained(const xl_datamodule *data) {
    const xl_loader *const loaders[] = {data->train, data->val, data->test};
    for (int i = 0; i < XL_COUNT_OF(loaders); i++)
        if (loaders[i] && loaders[i]->own_dataset)
            accept_dataset((xl_dataset *)loaders[i]->own_dataset);
}

static json_t *read_note(xl_arena *arena, const xl_safetensors *file, const char *key) {
    const char *text = json_string_value(json_object_get(file->metadata, key));
    return text ? xl_own_json(arena, json_loads(text, 0, NULL)) : NULL;
}

// The run folder answers for files that have no such notes, such as checkpoints.
xl_status xl_recall_from_weights(const xl_trained_model *model, xl_input_record *record) {
    xl_arena *arena = model->device->arena;
    const char *path = NULL;
    xl_run_folder run = {arena};
    XL_TRY(xl_blame(xl_locate_weights(arena, model->weights->path, &path, &run.path),
                    model->weights, NULL));
    xl_input_record kept = {0};
    if (run.path && xl_file_exists(xl_run_file(&run, "inputs.json")))
        XL_TRY(xl_load_input_record(&run, model->experiment, &kept));
    xl_safetensors file = {0};
    if (xl_read_safetensors(arena, path, &file) != XL_OK) // an index of shards, say
        file = (xl_safetensors){0};
    const xl_texts classes = xl_classes_from_json(arena, read_note(arena, &file, "classes"));
    json_t *fitted = read_note(arena, &file, "fitted");
    *record = (xl_input_record){.classes = classes.count ? classes : kept.classes,
                                .fitted = fitted ? fitted : kept.fitted};
    const char *name = NULL;
    const json_t *input = xl_first_fitted_input(record->fitted, &name);
    if (input && (!xl_shape_from_json(json_object_get(input, "shape"), &record->stored) ||
                  record->stored.rank == XL_MAX_RANK))
        return xl_fail(XL_BAD_INPUT, "%s has a damaged record of its training data: restore it",
                       path);
    return XL_OK;
}

bool xl_lacks_class_count(const xl_trained_model *model) {
    const json_t *options =
        xl_own_json(model->device->arena, xl_describe(model->experiment->model));
    return json_is_null(json_object_get(options, "num_classes"));
}

// Weights keep their own classes, categories and statistics, whatever the training data here has.
xl_status xl_expected_inputs(const xl_trained_model *model, xl_input_record *record) {
    xl_input_record kept;
    XL_TRY(xl_recall_from_weights(model, &kept));
    *record = model->inputs.stored.rank ? model->inputs : kept;
    xl_session session;
    if (!model->inputs.stored.rank && (!kept.stored.rank || xl_lacks_class_count(model))) {
        XL_TRY(xl_compile_session(model->experiment, model->device, &session));
        XL_TRY(xl_make_input_record(&session, record));
    }
    if (kept.classes.count)
        record->classes = kept.classes;
    if (kept.fitted)
        record->fitted = kept.fitted;
    return XL_OK;
}

xl_status xl_run_step(xl_step *step) {
    const xl_report *report = NULL;
    XL_TRY(xl_launch_step(step));
    return xl_collect_step(step, &report);
}

xl_status xl_flush_results(FILE *results) {
    if (fflush(results) != 0 || ferror(results))
        return xl_fail_errno(XL_FAILED, "cannot write the results");
    return XL_OK;
}
