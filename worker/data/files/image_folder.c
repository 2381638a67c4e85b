// ImageFolder: a folder of images for each class, in torchvision's order.
#include "worker/data/files/image_folder.h"

#include "core/text.h"
#include "worker/data/files/picture_folder.h"

typedef struct {
    xl_dataset dataset;
    const char *root;
    bool allow_empty, skip_damaged;
    bool passes_other_formats;
} image_folder;

static const xl_option options[] = {
    XL_PATH(image_folder, root, "Holds a folder of JPEG and PNG files for each class",
            .required = true),
    XL_DATASET_OPTIONS,
    XL_FLAG(image_folder, allow_empty, "A class may have no images", .fallback = "false",
            .neutral = true),
    XL_SKIP_DAMAGED_OPTION(image_folder),
    {0},
};

typedef struct {
    const image_folder *dataset;
    xl_unused_files *unused;
} scanning;

static xl_status list_class(const void *context, xl_group *group) {
    const scanning *scan = context;
    const image_folder *self = scan->dataset;
    const char *path = xl_format(group->arena, "%s/%s", self->root, group->name);
    if (!xl_own_json(group->arena, json_string(group->name)))
        return xl_fail(XL_BAD_INPUT, "the name of the class folder %s is not UTF-8: rename it",
                       path);
    XL_TRY(xl_list_pictures(path, group, scan->unused));
    if (group->samples.count == 0 && !self->allow_empty)
        return xl_fail(XL_BAD_INPUT,
                       "%s has no .jpg, .jpeg or .png file: remove the folder or, if it is a "
                       "class, set allow_empty",
                       path);
    return XL_OK;
}

static xl_status scan(const void *dataset, xl_arena *arena, xl_bytes *index) {
    const image_folder *self = dataset;
    xl_unused_files unused = {self->passes_other_formats};
    xl_texts classes;
    XL_TRY(xl_blame(xl_list_folders(arena, self->root, &classes, &unused), self, "root"));
    if (classes.count == 0)
        return xl_fail_option(self, "root",
                              "%s has no folders: put each class's images in one of its own, as "
                              "in ROOT/cat/1.jpg",
                              self->root);
    const xl_catalogue_source source = {self->root, classes, self->skip_damaged, list_class};
    XL_TRY(xl_blame(xl_make_catalogue(&(scanning){self, &unused}, source, arena, index), self,
                    "root"));
    xl_log_unused_files(&unused);
    return XL_OK;
}

static xl_status map_classes(const image_folder *self, xl_arena *arena, xl_texts own,
                             xl_texts known, int32_t *labels) {
    json_t *numbers = xl_own_json(arena, json_object());
    for (int i = 0; i < known.count; i++)
        json_object_set_new(numbers, known.items[i], json_integer(i));
    for (int i = 0; i < own.count; i++) {
        const json_t *number = json_object_get(numbers, own.items[i]);
        labels[i] = (int32_t)json_integer_value(number);
        if (number)
            continue;
        xl_suggestion suggestion = {own.items[i]};
        for (int other = 0; other < known.count; other++)
            xl_consider(&suggestion, known.items[other]);
        return xl_fail_option(self, "root",
                              "%s has the class `%s`, which the training data lacks: remove its "
                              "folder, or give it the name of one of theirs, such as `%s`",
                              self->root, own.items[i],
                              suggestion.nearest ? suggestion.nearest : known.items[0]);
    }
    return XL_OK;
}

static xl_status open_folder(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const image_folder *self = dataset;
    const xl_catalogue *catalogue = xl_unpack_catalogue(arena, self->root, self->dataset.index);
    const bool follows = samples->training && samples->training->classes.count;
    const xl_texts classes = follows ? samples->training->classes : catalogue->groups;
    int32_t *labels = XL_NEW_ARRAY(arena, int32_t, catalogue->groups.count);
    XL_TRY(map_classes(self, arena, catalogue->groups, classes, labels));
    XL_TRY(xl_open_catalogue(catalogue, labels, arena, samples));
    samples->classes = classes;
    return XL_OK;
}

void xl_pass_over_other_formats(xl_dataset *dataset, bool passes) {
    ((image_folder *)dataset)->passes_other_formats = passes;
}

const xl_dataset_type xl_image_folder = {
    .component = {&xl_dataset_kind, "ImageFolder", .help = "A folder of images for each class",
                  .size = sizeof(image_folder), .options = options},
    .open = open_folder,
    .scan = scan,
};
