// ImageFolder: a folder of images for each class, in torchvision's order.
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "core/activity.h"
#include "worker/data/files/catalogue.h"
#include "worker/data/images/picture.h"

enum { MAX_DEPTH = 32 };

typedef struct {
    xl_dataset dataset;
    const char *root;
    bool allow_empty, skip_damaged;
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

// torchvision takes the later ones too, so to pass over them would lose data in silence.
static const char *const extensions[] = {".jpg", ".jpeg", ".png",  ".ppm", ".bmp",
                                         ".pgm", ".tif",  ".tiff", ".webp"};
enum { DECODED_EXTENSIONS = 3 };

static int extension_of(const char *name) {
    const char *dot = strrchr(name, '.');
    for (int i = 0; dot && i < XL_COUNT_OF(extensions); i++)
        if (strcasecmp(dot, extensions[i]) == 0)
            return i;
    return -1;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// By folder, and then by name.
static int compare_samples(const void *a, const void *b) {
    const char *keys[] = {((const xl_found_sample *)a)->key, ((const xl_found_sample *)b)->key};
    int64_t folders[2];
    for (int i = 0; i < 2; i++) {
        const char *slash = strrchr(keys[i], '/');
        folders[i] = slash ? slash - keys[i] : 0;
    }
    const int order = memcmp(keys[0], keys[1], xl_min(folders[0], folders[1]));
    if (order != 0 || folders[0] == folders[1])
        return order != 0 ? order : strcmp(keys[0], keys[1]);
    return folders[0] < folders[1] ? -1 : 1;
}

typedef struct {
    xl_group *group;
    char path[PATH_MAX];
    size_t class_length; // of the path's start, up to a sample's key
    xl_texts folders;    // gets those in the root, which are not entered
} walk;

static xl_status walk_folder(walk *self, int depth);

static xl_status visit(walk *self, DIR *folder, const struct dirent *entry, int depth) {
    const int extension = depth > 0 ? extension_of(entry->d_name) : -1;
    if (entry->d_type == DT_REG && extension < 0)
        return XL_OK;
    struct stat about;
    if (fstatat(dirfd(folder), entry->d_name, &about, 0) != 0)
        return extension < 0 && depth > 0 && errno == ENOENT
                   ? XL_OK
                   : xl_fail_errno(XL_BAD_INPUT, "cannot open %s", self->path);
    xl_arena *arena = self->group->arena;
    const char *key = self->path + self->class_length;
    if (S_ISDIR(about.st_mode) && depth > 0)
        return walk_folder(self, depth + 1);
    if (S_ISDIR(about.st_mode))
        XL_PUSH(arena, self->folders, xl_format(arena, "%s", key));
    if (extension < 0)
        return XL_OK;
    const bool doubtful = extension >= DECODED_EXTENSIONS || about.st_size == 0 ||
                          about.st_size > XL_MAX_PICTURE_BYTES;
    XL_PUSH(arena, self->group->samples,
            {xl_duplicate(arena, key, strlen(key) + 1),
             {.bytes = xl_entry_bytes(about.st_size), .doubtful = doubtful}});
    xl_stamp_group(self->group, &about);
    xl_note_progress();
    return XL_OK;
}

static xl_status visit_all(walk *self, DIR *folder, int depth) {
    const size_t length = strlen(self->path);
    const struct dirent *entry = NULL;
    while (errno = 0, (entry = readdir(folder))) {
        if (entry->d_name[0] == '.')
            continue;
        if (depth > MAX_DEPTH || length + 1 + strlen(entry->d_name) >= sizeof self->path)
            return xl_fail(XL_BAD_INPUT,
                           "%s is over %d folders deep, or too long a path: remove any link that "
                           "leads back up",
                           self->path, MAX_DEPTH);
        stpcpy(stpcpy(self->path + length, "/"), entry->d_name);
        XL_TRY(visit(self, folder, entry, depth));
        self->path[length] = '\0';
    }
    return errno ? xl_fail_errno(XL_BAD_INPUT, "cannot list %s", self->path) : XL_OK;
}

static xl_status walk_folder(walk *self, int depth) {
    DIR *folder = opendir(self->path);
    if (!folder)
        return xl_fail_errno(XL_BAD_INPUT, "cannot open the folder %s", self->path);
    const xl_status status = visit_all(self, folder, depth);
    closedir(folder);
    return status;
}

static xl_status walk_from(walk *self, const char *path, int depth) {
    snprintf(self->path, sizeof self->path, "%s", path);
    self->class_length = strlen(self->path) + 1;
    return walk_folder(self, depth);
}

static xl_status list_class(const void *dataset, xl_group *group) {
    const image_folder *self = dataset;
    const char *path = xl_format(group->arena, "%s/%s", self->root, group->name);
    if (!xl_own_json(group->arena, json_string(group->name)))
        return xl_fail(XL_BAD_INPUT, "the name of the class folder %s is not UTF-8: rename it",
                       path);
    XL_TRY(walk_from(&(walk){group}, path, 1));
    if (group->samples.count == 0 && !self->allow_empty)
        return xl_fail(XL_BAD_INPUT,
                       "%s has no .jpg, .jpeg or .png file: remove the folder or, if it is a "
                       "class, set allow_empty",
                       path);
    if (group->samples.count > 0)
        qsort(group->samples.items, group->samples.count, sizeof(xl_found_sample), compare_samples);
    return XL_OK;
}

static xl_status scan(const void *dataset, xl_arena *arena, xl_bytes *index) {
    const image_folder *self = dataset;
    walk top = {&(xl_group){.arena = arena}};
    XL_TRY(xl_blame(walk_from(&top, self->root, 0), self, "root"));
    if (top.folders.count == 0)
        return xl_fail_option(self, "root",
                              "%s has no folders: put each class's images in one of its own, as "
                              "in ROOT/cat/1.jpg",
                              self->root);
    qsort(top.folders.items, top.folders.count, sizeof(char *), compare_texts);
    const xl_catalogue_source source = {self->root, top.folders, self->skip_damaged, list_class};
    return xl_blame(xl_make_catalogue(self, source, arena, index), self, "root");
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

const xl_dataset_type xl_image_folder = {
    .component = {&xl_dataset_kind, "ImageFolder", .help = "A folder of images for each class",
                  .size = sizeof(image_folder), .options = options},
    .open = open_folder,
    .scan = scan,
};
