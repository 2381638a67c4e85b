// Names alone say which files are pictures, since opening millions of others would take too long.
#include "worker/data/files/picture_folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "core/activity.h"
#include "core/log.h"
#include "core/text.h"
#include "worker/data/images/picture.h"

enum { MAX_DEPTH = 32 };

// The later ones are listed to be refused, since to pass over them would lose data in silence.
static const char *const extensions[] = {
    ".jpg", ".jpeg", ".png",  ".jfif", ".jpe",  ".ppm",  ".bmp",  ".pgm", ".pbm", ".pnm",
    ".tif", ".tiff", ".webp", ".gif",  ".heic", ".heif", ".avif", ".jxl", ".jp2", ".tga"};
enum { DECODED_EXTENSIONS = 5 };

static int extension_of(const char *name) {
    const char *dot = strrchr(name, '.');
    for (int i = 0; dot && i < XL_COUNT_OF(extensions); i++)
        if (strcasecmp(dot, extensions[i]) == 0)
            return i;
    return -1;
}

bool xl_holds_picture(const char *path) {
    xl_arena *arena = xl_arena_new();
    xl_bytes file;
    const bool decodable = xl_map_file(arena, path, &file) == XL_OK && xl_is_picture(file);
    xl_arena_free(arena);
    return decodable;
}

bool xl_is_named_as_picture(const char *path) {
    return extension_of(path) >= 0;
}

// macOS adds the first folder to archives. In the second, Synology keeps thumbnails, which would
// put copies of the training data into a carved part.
static bool is_hidden(const char *name) {
    return name[0] == '.' || strcmp(name, "__MACOSX") == 0 || strcmp(name, "@eaDir") == 0;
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
    xl_unused_files *unused;
    char path[PATH_MAX];
    size_t class_length; // of the path's start, up to a sample's key
    xl_texts folders;    // gets those in the root, which are not entered
} walk;

static xl_status walk_folder(walk *self, int depth);

static xl_status pass_over(const walk *self) {
#pragma omp critical(unused_files)
    if (self->unused->count++ == 0 || strcmp(self->path, self->unused->first) < 0)
        memcpy(self->unused->first, self->path, strlen(self->path) + 1);
    return XL_OK;
}

static xl_status visit(walk *self, DIR *folder, const struct dirent *entry, int depth) {
    const int extension = depth > 0 ? extension_of(entry->d_name) : -1;
    if (entry->d_type == DT_REG && extension < 0)
        return pass_over(self);
    struct stat about;
    // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): an open folder has a descriptor
    if (fstatat(dirfd(folder), entry->d_name, &about, 0) != 0)
        return extension < 0 && depth > 0 && errno == ENOENT
                   ? pass_over(self)
                   : xl_fail_errno(XL_BAD_INPUT, "cannot open %s", self->path);
    xl_arena *arena = self->group->arena;
    const char *key = self->path + self->class_length;
    if (S_ISDIR(about.st_mode) && depth > 0)
        return walk_folder(self, depth + 1);
    if (S_ISDIR(about.st_mode)) {
        XL_PUSH(arena, self->folders, xl_format(arena, "%s", key));
        return XL_OK;
    }
    if (extension < 0 || (extension >= DECODED_EXTENSIONS && self->unused->takes_other_formats &&
                          !xl_holds_picture(self->path)))
        return pass_over(self);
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
        if (is_hidden(entry->d_name))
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

xl_status xl_list_folders(xl_arena *arena, const char *root, xl_texts *folders,
                          xl_unused_files *unused) {
    walk top = {&(xl_group){.arena = arena}, unused};
    XL_TRY(walk_from(&top, root, 0));
    *folders = top.folders;
    xl_sort_texts(folders->items, folders->count);
    return XL_OK;
}

xl_status xl_list_pictures(const char *folder, xl_group *group, xl_unused_files *unused) {
    XL_TRY(walk_from(&(walk){group, unused}, folder, 1));
    if (group->samples.count > 0)
        qsort(group->samples.items, group->samples.count, sizeof(xl_found_sample), compare_samples);
    return XL_OK;
}

void xl_log_unused_files(const xl_unused_files *unused) {
    if (unused->count)
        xl_log("Passing over %s file(s) that are no JPEG or PNG by their names, or are in no "
               "class, such "
               "as %s",
               xl_count_text(unused->count).text, unused->first);
}
