// Only lists the pictures. The loader decodes them, and gives a model of one channel their grey.
#include "worker/inference/picture_inputs.h"

#include "core/text.h"
#include "core/yaml_io.h"
#include "worker/data/files/picture_folder.h"
#include "worker/data/images/picture.h"
#include "worker/inference/fitted_inputs.h"

static xl_status measure_picture(const char *path, xl_picture *picture) {
    xl_arena *arena = xl_arena_new();
    xl_bytes file;
    xl_status status = xl_map_file(arena, path, &file);
    if (status == XL_OK && xl_open_picture(file, picture) != XL_OK)
        status =
            xl_fail(XL_BAD_INPUT, "%s %s: convert, replace or remove it", path, xl_error_message());
    xl_arena_free(arena);
    return status;
}

static xl_status add_folder(xl_arena *arena, const char *folder, xl_unused_files *unused,
                            xl_texts *files) {
    xl_group found = {.arena = arena};
    XL_TRY(xl_list_pictures(folder, &found, unused));
    if (!found.samples.count)
        return xl_fail(XL_BAD_INPUT,
                       "%s has no .jpg, .jpeg or .png file: name tables and arrays one by one",
                       folder);
    const char *slash = xl_has_suffix(folder, "/") ? "" : "/";
    for (int i = 0; i < found.samples.count; i++) {
        const char *path = xl_format(arena, "%s%s%s", folder, slash, found.samples.items[i].key);
        if (found.samples.items[i].entry.doubtful)
            XL_TRY(measure_picture(path, &(xl_picture){0}));
        XL_PUSH(arena, *files, path);
    }
    return XL_OK;
}

xl_status xl_expand_folders(xl_arena *arena, xl_texts *paths) {
    xl_texts files = {0};
    xl_unused_files unused = {0};
    for (int i = 0; i < paths->count; i++) {
        struct stat about;
        if (stat(paths->items[i], &about) == 0 && S_ISDIR(about.st_mode))
            XL_TRY(add_folder(arena, paths->items[i], &unused, &files));
        else
            XL_PUSH(arena, files, paths->items[i]);
    }
    xl_log_unused_files(&unused);
    *paths = files;
    return XL_OK;
}

bool xl_is_picture_file(const char *path) {
    return xl_holds_picture(path) || xl_is_named_as_picture(path);
}

static xl_status read_picture(const void *files, int64_t index, xl_sample *sample) {
    return xl_read_part_of_file(((const xl_texts *)files)->items[index], -1, 0, sample,
                                &sample->image);
}

static const char *name_picture(const void *files, int64_t index, xl_arena *arena) {
    return ((const xl_texts *)files)->items[index];
}

// Normalize does to a picture of any size what `standardize` did to the run's arrays.
static xl_status standardize(xl_arena *arena, const json_t *fitted, xl_new_inputs *inputs) {
    json_t *means = json_object_get(fitted, "mean");
    if (!means)
        return XL_OK;
    const json_t *settings =
        xl_own_json(arena, json_pack("{ss sO sO?}", "_target_", "Normalize", "mean", means, "std",
                                     json_object_get(fitted, "std")));
    xl_node *node = NULL;
    xl_object *normalize = NULL;
    XL_TRY(xl_parse_yaml_text(arena, xl_json_text(arena, settings), "inputs.json", &node));
    XL_TRY(xl_configure(arena, &xl_transform_kind, node, "fitted", &normalize));
    XL_PUSH(arena, inputs->transform, normalize);
    return XL_OK;
}

xl_status xl_read_picture_inputs(xl_arena *arena, const xl_input_record *record,
                                 xl_new_inputs *inputs) {
    const xl_texts *files = &inputs->files;
    const json_t *fitted = xl_first_fitted_input(record->fitted, &inputs->arrangement.input_name);
    const bool is_image = record->is_image || json_is_true(json_object_get(fitted, "is_image"));
    const int64_t channels = record->stored.size[0];
    if (!is_image || record->stored.rank != 3 || (channels != 1 && channels != XL_PICTURE_COLOURS))
        return xl_fail(XL_BAD_INPUT,
                       "%s is an image, but the run's samples were no uint8 images of 1 or 3 "
                       "channels: save it as a .npy of shape %s, on their scale",
                       files->items[0], xl_shape_text(record->stored).text);
    xl_picture first;
    XL_TRY(measure_picture(files->items[0], &first));
    inputs->values = (xl_array){XL_U8, XL_SHAPE(files->count, channels, first.height, first.width)};
    inputs->reader = (xl_reader){files, read_picture, name_picture, .inputs_vary = true};
    for (int i = 0; i < files->count; i++)
        inputs->counts[i] = 1;
    return standardize(arena, fitted, inputs);
}
