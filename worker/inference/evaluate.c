// Scores a model on one of its run's loaders, or on other data that is read in the same way.
#include "collectives/world.h"
#include "worker/data/csv/csv_dataset.h"
#include "worker/data/csv/sharing.h"
#include "worker/data/files/image_folder.h"
#include "worker/data/transforms/role.h"
#include "worker/inference/fitted_inputs.h"
#include "worker/inference/trained_model.h"
#include "worker/run/identity.h"
#include "worker/task/evaluation.h"

// Errors then blame the command line, and not the place of the run's own data in its config.
static xl_dataset *dataset_at(xl_arena *arena, const xl_dataset *like, const char *path) {
    xl_dataset *dataset = xl_duplicate(arena, like, like->object.component->size);
    *dataset = (xl_dataset){
        {like->object.component, xl_node_new(arena, XL_MAPPING, (xl_origin){"command line"}), ""}};
    XL_FOR_OPTIONS (option, like->object.component)
        if (option->type == &xl_path_option)
            *(const char **)((char *)dataset + option->offset) = path;
    return dataset;
}

xl_status xl_loader_of_other_data(xl_arena *arena, const xl_loader *like, const char *name,
                                  const char *path, const xl_loader **result) {
    const xl_dataset *inner = xl_innermost_dataset(like->dataset);
    const xl_component *type = inner->object.component;
    if (type != &xl_image_folder.component && type != &xl_csv_dataset.component)
        return xl_fail(XL_BAD_INPUT,
                       "only an ImageFolder or a CSVDataset is given by its path, but the run has "
                       "a %s: in place of %s, write datamodule.split=null "
                       "'datamodule.%s={dataset: ...}', with the dataset's `transform`",
                       type->name, path, name);
    xl_dataset *dataset = dataset_at(arena, inner, path);
    if (type == &xl_image_folder.component)
        xl_pass_over_other_formats(dataset, false);
    dataset->transform = xl_without_chance(arena, like->new_input_transform);
    xl_loader *loader = xl_duplicate(arena, like, sizeof *loader);
    loader->object.path = xl_format(arena, "datamodule.%s", name);
    loader->dataset = loader->own_dataset = dataset;
    loader->origin = loader;
    loader->split = NULL;
    loader->opened = NULL;
    loader->sampler = loader->batch_sampler = NULL;
    loader->shuffle = loader->drop_last = false;
    *result = loader;
    return XL_OK;
}

static bool lists_transform(xl_objects transforms, const char *name) {
    for (int i = 0; i < transforms.count; i++)
        if (strcmp(transforms.items[i]->component->name, name) == 0 ||
            lists_transform(xl_inner_transforms(transforms.items[i]), name))
            return true;
    return false;
}

xl_status xl_check_normalized_alike(const xl_loader *train, const xl_loader *loader) {
    const xl_objects own = loader->new_input_transform;
    if (!lists_transform(train->new_input_transform, "Normalize") ||
        lists_transform(own, "Normalize") || lists_transform(own, "Identity"))
        return XL_OK;
    return xl_fail_option(
        loader->dataset, "transform",
        "lacks the Normalize that the model was trained with, so the scores would "
        "be wrong: add it, or Identity if this data needs none. `explaunch eval "
        "RUN FOLDER` takes the run's transforms");
}

static xl_status write_metrics(const xl_trained_model *model, json_t *row) {
    json_object_set_new(row, "checkpoint", json_string(model->checkpoint));
    json_object_set_new(row, "weights", json_string(model->weights->path));
    json_dumpf(row, model->results, 0);
    fputc('\n', model->results);
    return xl_flush_results(model->results);
}

// Without a run, data that follows training's classes or statistics finds them with the weights,
// or else in the training data.
static xl_status recall_training(const xl_trained_model *model, const xl_loader *loader,
                                 xl_samples *training) {
    xl_input_record record;
    XL_TRY(xl_recall_from_weights(model, &record));
    // The evaluated data may lack the last class, so the count must come from the training data.
    bool follows = model->inputs.stored.rank > 0 || xl_lacks_class_count(model) ||
                   xl_loader_fits(model->experiment->datamodule->train);
    if (!follows && !record.fitted) {
        xl_samples own = {0};
        XL_TRY(xl_open_samples(loader, model->device->arena, &own));
        follows = own.fitted || (own.reader.read && own.classes.count && !record.classes.count);
    }
    if (follows)
        XL_TRY(xl_expected_inputs(model, &record));
    *training = (xl_samples){.classes = record.classes, .fitted = record.fitted};
    return XL_OK;
}

// One more image is enough to move samples that the run trained on into a carved part.
static xl_status check_same_split(const xl_trained_model *model, const xl_loader *loader) {
    if (!loader->split || !model->identity || xl_world()->rank > 0)
        return XL_OK;
    xl_arena *arena = xl_arena_new();
    const char *changes = "";
    xl_status status =
        xl_read_changes_to_split(arena, model->experiment->datamodule, model->identity, &changes);
    if (status == XL_OK && *changes)
        status = xl_fail_option(
            loader->split, NULL,
            "would carve other samples than in training, and so score some that the run has "
            "learned: restore the data and the split, or score other data with "
            "`explaunch eval RUN DATA` or datamodule.split=null datamodule.test=null "
            "'datamodule.val={dataset: ...}'. The "
            "differences:%s",
            changes);
    xl_arena_free(arena);
    return status;
}

xl_status xl_evaluate(const xl_trained_model *model, const xl_loader *loader) {
    xl_session session;
    xl_samples *training = XL_NEW(model->device->arena, xl_samples);
    XL_TRY(xl_share_scans(model->device->arena, &loader->origin->object));
    XL_TRY(xl_world_agree(check_same_split(model, loader)));
    XL_TRY(xl_world_agree(recall_training(model, loader, training)));
    XL_TRY(xl_share_table(model->device->arena, loader, training));
    XL_TRY(xl_world_agree(xl_compile_evaluation(model->experiment, model->weights, loader, training,
                                                model->device, &session)));
    XL_TRY(xl_load_session(&session));
    xl_log_weights(&session.weights);
    json_t *figures = xl_own_json(session.arena, json_object());
    XL_TRY(xl_run_evaluation(&session.val, NULL, figures));
    return xl_world_agree(xl_world()->rank == 0 ? write_metrics(model, figures) : XL_OK);
}
