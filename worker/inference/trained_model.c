// Evaluation, and what it shares with prediction and generation.
#include "worker/inference/trained_model.h"

#include "collectives/world.h"
#include "core/describe.h"
#include "worker/data/csv/sharing.h"
#include "worker/run/identity.h"
#include "worker/task/evaluation.h"

static xl_texts classes_kept_with(const xl_trained_model *model) {
    xl_arena *arena = model->device->arena;
    xl_safetensors file = {0};
    if (xl_read_safetensors(arena, model->weights->path, &file) != XL_OK) // a folder, say
        return (xl_texts){0};
    const char *names = json_string_value(json_object_get(file.metadata, "classes"));
    return xl_classes_from_json(arena,
                                names ? xl_own_json(arena, json_loads(names, 0, NULL)) : NULL);
}

// Weights from elsewhere number their own classes, whatever the training data here has.
xl_status xl_expected_inputs(const xl_trained_model *model, xl_input_record *record) {
    *record = model->inputs;
    xl_session session;
    if (record->stored.rank == 0) {
        XL_TRY(xl_compile_session(model->experiment, model->device, &session));
        XL_TRY(xl_make_input_record(&session, record));
    }
    const xl_texts kept = classes_kept_with(model);
    if (kept.count)
        record->classes = kept;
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

static xl_status write_metrics(const xl_trained_model *model, json_t *row) {
    json_object_set_new(row, "checkpoint", json_string(model->checkpoint));
    json_object_set_new(row, "weights", json_string(model->weights->path));
    json_dumpf(row, model->results, 0);
    fputc('\n', model->results);
    return xl_flush_results(model->results);
}

// The evaluated data may lack the last class, so the count must come from the training data.
static xl_status infer_classes(const xl_trained_model *model) {
    const json_t *options =
        xl_own_json(model->device->arena, xl_describe(model->experiment->model));
    return json_is_null(json_object_get(options, "num_classes"))
               ? xl_expected_inputs(model, &(xl_input_record){0})
               : XL_OK;
}

// Without a run, data that follows training's classes or statistics finds them with the weights,
// or else in the training data.
static xl_status recall_training(const xl_trained_model *model, const xl_loader *loader,
                                 xl_samples *training) {
    xl_input_record record = model->inputs;
    if (record.stored.rank > 0 || xl_loader_fits(model->experiment->datamodule->train)) {
        XL_TRY(xl_expected_inputs(model, &record));
    } else {
        xl_samples own = {0};
        XL_TRY(xl_open_samples(loader, model->device->arena, &own));
        record.classes = classes_kept_with(model);
        if (own.fitted || (own.reader.read && own.classes.count && !record.classes.count))
            XL_TRY(xl_expected_inputs(model, &record));
    }
    *training = (xl_samples){.classes = record.classes, .fitted = record.fitted};
    return infer_classes(model);
}

// One more image is enough to move samples that the run trained on into a carved part.
static xl_status check_same_split(const xl_trained_model *model, const xl_loader *loader) {
    if (!loader->split || !model->identity || xl_world()->rank > 0)
        return XL_OK;
    xl_arena *arena = xl_arena_new();
    const char *changes = "";
    xl_status status =
        xl_split_changes(arena, model->experiment->datamodule, model->identity, &changes);
    if (status == XL_OK && *changes)
        status = xl_fail_option(
            loader->split, NULL,
            "would carve other samples than in training, and so score some that the run has "
            "learned: restore the data and the split, or score other data with "
            "datamodule.split=null datamodule.test=null 'datamodule.val={dataset: ...}'. The "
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
