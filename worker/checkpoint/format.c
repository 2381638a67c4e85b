// Writes and reads a checkpoint's record. docs/checkpoints.md has the format.
#include "worker/checkpoint/format.h"

#include <string.h>
#include <unistd.h>

static const char record_key[] = "explaunch";

json_t *xl_checkpoint_metadata(xl_arena *arena, int64_t step, json_t *identity, json_t *state) {
    const json_t *record =
        xl_own_json(arena, json_pack("{si sI sO sO}", "format", XL_CHECKPOINT_FORMAT, "step",
                                     (json_int_t)step, "identity", identity, "state", state));
    return xl_own_json(arena, json_pack("{ss}", record_key, xl_json_text(arena, record)));
}

bool xl_is_checkpoint(const xl_safetensors *file) {
    return json_object_get(file->metadata, record_key) != NULL;
}

static xl_status read_record(xl_arena *arena, const xl_safetensors *file,
                             xl_checkpoint *checkpoint) {
    const char *text = json_string_value(json_object_get(file->metadata, record_key));
    json_t *record = xl_own_json(arena, json_loads(text ? text : "", 0, NULL));
    const json_int_t format = json_integer_value(json_object_get(record, "format"));
    if (format > XL_CHECKPOINT_FORMAT)
        return xl_fail(XL_BAD_INPUT, "%s has format %lld, from a newer explaunch: upgrade this one",
                       checkpoint->path, format);
    json_int_t step = 0;
    if (json_unpack(record, "{sI so so}", "step", &step, "identity", &checkpoint->identity, "state",
                    &checkpoint->state) != 0 ||
        step < 0 || !json_is_object(checkpoint->identity) || !json_is_object(checkpoint->state))
        return xl_fail(XL_BAD_INPUT, "%s lacks a checkpoint's record", checkpoint->path);
    checkpoint->step = step;
    checkpoint->tensors = file->tensors;
    return XL_OK;
}

xl_status xl_open_checkpoint(xl_arena *arena, const char *path, xl_checkpoint *checkpoint,
                             bool *damaged) {
    *checkpoint = (xl_checkpoint){path};
    *damaged = access(path, R_OK) == 0;
    xl_safetensors file;
    XL_TRY(xl_read_safetensors(arena, path, &file));
    if (!file.sealed)
        return xl_fail(XL_BAD_INPUT, "%s is no checkpoint, or its header is damaged%s", path,
                       xl_is_checkpoint(&file) ? "" : ": a model's file goes under `weights`");
    XL_TRY(xl_check_seal(&file, path));
    *damaged = false;
    return read_record(arena, &file, checkpoint);
}

xl_named_arrays xl_checkpoint_part(xl_arena *arena, const xl_checkpoint *checkpoint,
                                   const char *prefix) {
    xl_named_arrays part = {0};
    for (int i = 0; i < checkpoint->tensors.count; i++) {
        const xl_named_array *tensor = &checkpoint->tensors.items[i];
        if (strncmp(tensor->name, prefix, strlen(prefix)) == 0)
            XL_PUSH(arena, part, {tensor->name + strlen(prefix), tensor->array});
    }
    return part;
}
