// Reads single files and Hugging Face's folders, whose index names the shard of each tensor.
#include "worker/weights/weight_files.h"

#include <dirent.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>

#include "worker/checkpoint/format.h"
#include "worker/run/run_folder.h"
#include "worker/weights/source_config.h"

// Of a checkpoint, only the model.
static xl_status open_file(xl_arena *arena, const char *path, bool averaged,
                           xl_named_arrays *tensors) {
    xl_safetensors file;
    XL_TRY(xl_read_safetensors(arena, path, &file));
    *tensors = file.tensors;
    if (!xl_is_checkpoint(&file))
        return XL_OK;
    xl_checkpoint checkpoint;
    bool damaged = false;
    XL_TRY(xl_open_checkpoint(arena, path, &checkpoint, &damaged));
    *tensors = xl_checkpoint_part(arena, &checkpoint, "model/");
    if (!averaged)
        return XL_OK;
    const xl_named_arrays averages = xl_checkpoint_part(arena, &checkpoint, "average/");
    for (int i = 0; i < tensors->count; i++)
        for (int j = 0; j < averages.count; j++)
            if (strcmp(tensors->items[i].name, averages.items[j].name) == 0)
                tensors->items[i] = averages.items[j];
    return XL_OK;
}

static xl_status open_shards(xl_arena *arena, const char *folder, const char *index_path,
                             xl_named_arrays *tensors) {
    json_error_t error;
    json_t *index = xl_own_json(arena, json_load_file(index_path, 0, &error));
    json_t *shard_of = json_object_get(index, "weight_map");
    if (!json_is_object(shard_of))
        return xl_fail(XL_BAD_INPUT, "%s is no index of shards (%s): give the model's folder",
                       index_path, index ? "it has no weight_map" : error.text);
    json_t *opened = xl_own_json(arena, json_object());
    const char *name = NULL;
    json_t *shard = NULL;
    json_object_foreach (shard_of, name, shard) {
        const char *file = json_string_value(shard);
        if (!file || strchr(file, '/'))
            return xl_fail(XL_BAD_INPUT, "%s names no file beside it for %s: download it again",
                           index_path, name);
        if (json_object_get(opened, file))
            continue;
        json_object_set_new(opened, file, json_true());
        const char *path = xl_format(arena, "%s/%s", folder, file);
        if (!xl_file_exists(path))
            return xl_fail(XL_BAD_INPUT, "%s lists the shard %s, which is not there: download it",
                           index_path, file);
        XL_TRY(xl_map_safetensors(arena, path, tensors));
    }
    return XL_OK;
}

static xl_status choose_file(xl_arena *arena, const char *folder, const char **file) {
    // The pickles are listed so that they get their own advice.
    static const char *const names[] = {"model.safetensors", "model.safetensors.index.json",
                                        "pytorch_model.bin", "pytorch_model.bin.index.json"};
    for (int i = 0; i < XL_COUNT_OF(names); i++) {
        *file = xl_format(arena, "%s/%s", folder, names[i]);
        if (xl_file_exists(*file))
            return XL_OK;
    }
    return xl_fail(XL_BAD_INPUT, "%s holds neither %s nor %s: give the path of a safetensors file",
                   folder, names[0], names[1]);
}

static bool is_folder(const char *path) {
    DIR *folder = opendir(path);
    return folder && closedir(folder) == 0;
}

// NULL unless the file is one that a run has written, and is still in its folder.
static const char *run_folder_of(xl_arena *arena, const char *file) {
    static const char *const own[] = {"*/model.safetensors", "*/best.safetensors",
                                      "*/ema.safetensors", "*/checkpoints/step-*",
                                      "*/best/*/step-*"};
    static const int depths[] = {1, 1, 1, 2, 3};
    for (int i = 0; i < XL_COUNT_OF(own); i++) {
        char *folder = xl_format(arena, "%s", file);
        for (int up = 0; up < depths[i]; up++)
            folder = dirname(folder);
        if (fnmatch(own[i], file, 0) == 0 &&
            xl_file_exists(xl_format(arena, "%s/hparams.json", folder)) &&
            xl_file_exists(xl_format(arena, "%s/run.json", folder)))
            return folder;
    }
    return NULL;
}

xl_status xl_locate_weights(xl_arena *arena, const char *path, const char **file,
                            const char **run) {
    xl_run_folder folder = {arena, path};
    XL_TRY(xl_enter_best_trial(&folder));
    *file = path;
    if (is_folder(path))
        XL_TRY(choose_file(arena, folder.path, file));
    else if (!xl_file_exists(path) && !xl_has_suffix(path, ".safetensors"))
        return xl_fail(XL_BAD_INPUT,
                       "cannot open %s, which does not exist: correct the path or, if it is a "
                       "model's name on Hugging Face, download the model and give its folder",
                       path);
    *run = run_folder_of(arena, *file);
    return XL_OK;
}

xl_status xl_open_weight_files(xl_arena *arena, const xl_weights *source, const xl_object *model,
                               xl_named_arrays *tensors, xl_texts *notes) {
    const char *file = NULL;
    const char *run = NULL;
    XL_TRY(xl_locate_weights(arena, source->path, &file, &run));
    const char *folder = dirname(xl_format(arena, "%s", file));
    XL_TRY(xl_has_suffix(file, ".json") ? open_shards(arena, folder, file, tensors)
                                        : open_file(arena, file, source->averaged, tensors));
    const char *config = xl_format(arena, "%s/config.json", folder);
    const char *differences = "";
    if (run) {
        config = xl_format(arena, "%s/hparams.json", run);
        XL_TRY(xl_compare_run_settings(arena, config, model, &differences));
    } else {
        XL_TRY(xl_compare_source_config(arena, config, model, &differences));
    }
    if (*differences && source->strict && !source->may_differ)
        return xl_fail(XL_BAD_INPUT,
                       "%s describes another model, so the results would be wrong: change these "
                       "options%s%s",
                       config,
                       *source->object.path ? " or, to differ on purpose, set weights.strict=false"
                                            : "",
                       differences);
    if (*differences)
        XL_PUSH(arena, *notes,
                xl_format(arena, "Warning: %s describes another model:%s", config, differences));
    return XL_OK;
}
