// Writes and reads a run's inputs.json.
#include "worker/run/input_record.h"

#include "core/secrets.h"
#include "worker/data/tokens.h"

const xl_loader *xl_loader_for_new_inputs(const xl_experiment *experiment) {
    const xl_datamodule *data = experiment->datamodule;
    return data->val ? data->val : data->train;
}

const char **xl_tokenizer_setting(const xl_loader *loader) {
    XL_FOR_OPTIONS (option, loader->dataset->object.component)
        if (option->type == &xl_tokenizer_option)
            return (const char **)((const char *)loader->dataset + option->offset);
    return NULL;
}

json_t *xl_classes_json(xl_texts classes) {
    json_t *names = json_array();
    for (int i = 0; i < classes.count; i++)
        json_array_append_new(names, json_string(classes.items[i]));
    return names;
}

xl_texts xl_classes_from_json(xl_arena *arena, const json_t *names) {
    xl_texts classes = {0};
    for (size_t i = 0; json_is_string(json_array_get(names, i)); i++)
        XL_PUSH(arena, classes, json_string_value(json_array_get(names, i)));
    return classes;
}

xl_status xl_make_input_record(const xl_session *session, xl_input_record *record) {
    const xl_batch *batch = session->val.step ? &session->val.batch : &session->train.batch;
    xl_pipeline pipeline;
    XL_TRY(xl_batch_pipeline(batch, session->arena, &pipeline));
    *record = (xl_input_record){.stored = xl_sample_shape(batch->samples.inputs.shape),
                                .transformed = pipeline.sample,
                                .is_image = batch->samples.inputs.dtype == XL_U8,
                                .is_tokens = batch->samples.tokens != NULL,
                                .classes = session->train.batch.samples.classes,
                                .fitted = session->train.batch.samples.fitted};
    return XL_OK;
}

static xl_status write_bytes(FILE *file, const void *contents) {
    const xl_bytes *bytes = contents;
    fwrite(bytes->data, 1, bytes->size, file);
    return XL_OK;
}

xl_status xl_save_input_record(const xl_run_folder *folder, const xl_session *session) {
    xl_input_record record;
    XL_TRY(xl_make_input_record(session, &record));
    json_t *saved = xl_own_json(
        folder->arena, json_pack("{so so sb sb so}", "stored_shape", xl_shape_json(record.stored),
                                 "transformed_shape", xl_shape_json(record.transformed), "is_image",
                                 record.is_image, "is_tokens", record.is_tokens, "classes",
                                 xl_classes_json(record.classes)));
    if (record.fitted)
        json_object_set(saved, "fitted", record.fitted);
    const xl_token_windows *tokens = session->train.batch.samples.tokens;
    const xl_tokenizer *tokenizer = tokens ? tokens->tokenizer : NULL;
    if (tokenizer && tokenizer->path) {
        json_object_set_new(saved, "tokenizer_copied_from",
                            json_string(xl_without_secrets(folder->arena, tokenizer->path)));
        XL_TRY(
            xl_replace_file(xl_run_file(folder, "tokenizer.json"), write_bytes, &tokenizer->file));
    }
    return xl_save_json(xl_run_file(folder, "inputs.json"), saved);
}

// A variable that is not set now stays as written, and so looks like the start of a relative path.
static bool is_same_file(xl_arena *arena, const char *setting, const char *original) {
    return strcmp(setting, xl_absolute_path(arena, original)) == 0 ||
           strcmp(xl_without_secrets(arena, setting), original) == 0;
}

static void use_copied_tokenizer(const xl_run_folder *folder, const xl_datamodule *data,
                                 const char *original) {
    const xl_loader *const loaders[] = {data->train, data->val, data->test};
    for (int i = 0; i < XL_COUNT_OF(loaders); i++) {
        const char **setting = loaders[i] ? xl_tokenizer_setting(loaders[i]) : NULL;
        if (setting && *setting && is_same_file(folder->arena, *setting, original))
            *setting = xl_run_file(folder, "tokenizer.json");
    }
}

xl_status xl_load_input_record(const xl_run_folder *folder, const xl_experiment *experiment,
                               xl_input_record *record) {
    const char *path = xl_run_file(folder, "inputs.json");
    json_error_t error;
    json_t *saved = xl_own_json(folder->arena, json_load_file(path, 0, &error));
    *record = (xl_input_record){.is_image = json_is_true(json_object_get(saved, "is_image")),
                                .is_tokens = json_is_true(json_object_get(saved, "is_tokens"))};
    if (!xl_shape_from_json(json_object_get(saved, "stored_shape"), &record->stored) ||
        !xl_shape_from_json(json_object_get(saved, "transformed_shape"), &record->transformed) ||
        record->stored.rank == 0 || record->stored.rank == XL_MAX_RANK ||
        xl_elements(record->stored) == 0)
        return xl_fail(XL_BAD_INPUT, "%s is damaged (%s): restore it", path,
                       saved ? "it lacks a sample's shape" : error.text);
    record->classes = xl_classes_from_json(folder->arena, json_object_get(saved, "classes"));
    record->fitted = json_object_get(saved, "fitted");
    const char *original = json_string_value(json_object_get(saved, "tokenizer_copied_from"));
    if (original)
        use_copied_tokenizer(folder, experiment->datamodule, original);
    return XL_OK;
}
