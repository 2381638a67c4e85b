// A .npz file is a zip archive of .npy files, which numpy.savez stores as they are.
#include "worker/data/array_files.h"

#include <unzip.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/options.h"
#include "core/safetensors.h"
#include "worker/data/npy.h"

enum { MAX_COPIED_BYTES = 256 << 20, MAX_ENTRIES = 10000 };

// Where the archive's own path ends; NULL for another kind of file.
static const char *end_of_archive(const char *path) {
    static const char *const extensions[] = {".npz", ".safetensors"};
    const char *name = strrchr(path, '/');
    for (const char *dot = name ? name : path; (dot = strchr(dot, '.')); dot++)
        for (int i = 0; i < XL_COUNT_OF(extensions); i++) {
            const size_t length = strlen(extensions[i]);
            if (strncmp(dot, extensions[i], length) == 0 && (!dot[length] || dot[length] == ':'))
                return dot + length;
        }
    return NULL;
}

bool xl_is_array_archive(const char *path) {
    return end_of_archive(path);
}

typedef struct {
    const char *file, *name;
    bool name_given;
} request;

static xl_status choose(xl_arena *arena, const request *wanted, xl_texts names, int *index) {
    enum { LISTED = 20 };
    const char *list = "";
    for (*index = 0; *index < names.count; ++*index) {
        const char *name = names.items[*index];
        if (strcmp(name, wanted->name) == 0 || (names.count == 1 && !wanted->name_given))
            return XL_OK;
        if (*index < LISTED)
            list = xl_format(arena, "%s%s%.60s", list, *index ? ", " : "", name);
    }
    return xl_fail(XL_BAD_INPUT, "%s has no array '%s', only [%s%s]: name one as FILE:NAME",
                   wanted->file, wanted->name, list, names.count > LISTED ? ", ..." : "");
}

// As with whole files, rewriting a small array cannot disturb the run.
static xl_status open_tensor(xl_arena *arena, const request *wanted, xl_stored_array *stored) {
    xl_named_arrays tensors = {0};
    XL_TRY(xl_map_safetensors(arena, wanted->file, &tensors));
    xl_texts names = {0};
    for (int i = 0; i < tensors.count; i++)
        XL_PUSH(arena, names, tensors.items[i].name);
    int index = 0;
    XL_TRY(choose(arena, wanted, names, &index));
    *stored = (xl_stored_array){tensors.items[index].array};
    const size_t bytes = xl_array_bytes(&stored->array);
    if (bytes > MAX_COPIED_BYTES)
        return XL_OK;
    void *copy = NULL;
    XL_TRY(xl_allocate_pages(arena, bytes, wanted->file, &copy));
    stored->array.data = memcpy(copy, stored->array.data, bytes);
    return XL_OK;
}

static xl_status fail_damaged(const char *file) {
    return xl_fail(XL_BAD_INPUT,
                   "%s is not a .npz file, or is damaged or cut short: save it with numpy.savez",
                   file);
}

static xl_status go_to_entry(xl_arena *arena, unzFile archive, const request *wanted) {
    xl_texts names = {0};
    for (int at = unzGoToFirstFile(archive); at == UNZ_OK; at = unzGoToNextFile(archive)) {
        char name[1024] = "";
        unzGetCurrentFileInfo64(archive, NULL, name, sizeof name - 1, NULL, 0, NULL, 0);
        char *extension = strrchr(name, '.');
        if (extension && strcmp(extension, ".npy") == 0)
            *extension = '\0';
        if (names.count == MAX_ENTRIES)
            return xl_fail(XL_BAD_INPUT, "%s holds more than %d arrays: stack them into one",
                           wanted->file, MAX_ENTRIES);
        XL_PUSH(arena, names, xl_format(arena, "%s", name));
    }
    int index = 0;
    XL_TRY(choose(arena, wanted, names, &index));
    unzGoToFirstFile(archive);
    for (int i = 0; i < index; i++)
        unzGoToNextFile(archive);
    return XL_OK;
}

static xl_status read_entry(xl_arena *arena, unzFile archive, const char *file, xl_bytes whole,
                            xl_bytes *entry) {
    unz_file_info64 about;
    if (unzGetCurrentFileInfo64(archive, &about, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        unzOpenCurrentFile(archive) != UNZ_OK)
        return fail_damaged(file);
    const size_t size = about.uncompressed_size;
    if (about.compression_method == 0 && size > MAX_COPIED_BYTES) {
        const size_t offset = unzGetCurrentFileZStreamPos64(archive);
        *entry = (xl_bytes){whole.data + offset, size};
        return offset <= whole.size && size <= whole.size - offset ? XL_OK : fail_damaged(file);
    }
    uint8_t *copy = NULL;
    XL_TRY(xl_allocate_pages(arena, size, file, (void **)&copy));
    for (size_t done = 0; done < size;) {
        const int count =
            unzReadCurrentFile(archive, copy + done, xl_min((int64_t)(size - done), 1 << 30));
        if (count <= 0)
            return fail_damaged(file);
        done += count;
    }
    *entry = (xl_bytes){copy, size};
    return unzCloseCurrentFile(archive) == UNZ_OK ? XL_OK : fail_damaged(file); // by its checksum
}

static xl_status open_npz_entry(xl_arena *arena, const request *wanted, xl_bytes *entry) {
    xl_bytes whole;
    XL_TRY(xl_map_file(arena, wanted->file, &whole));
    unzFile archive = unzOpen64(wanted->file);
    if (!archive)
        return fail_damaged(wanted->file);
    xl_status status = go_to_entry(arena, archive, wanted);
    if (status == XL_OK)
        status = read_entry(arena, archive, wanted->file, whole, entry);
    unzClose(archive);
    return status;
}

xl_status xl_open_array(xl_arena *arena, const char *path, const char *usual_name,
                        xl_stored_array *stored) {
    const char *end = end_of_archive(path);
    xl_bytes contents;
    if (!end) {
        XL_TRY(xl_load_file(arena, path, &contents));
        return xl_locate_npy(arena, path, contents, stored);
    }
    const request wanted = {xl_format(arena, "%.*s", (int)(end - path), path),
                            *end ? end + 1 : usual_name, *end != '\0'};
    if (end[-1] != 'z')
        return open_tensor(arena, &wanted, stored);
    XL_TRY(open_npz_entry(arena, &wanted, &contents));
    return xl_locate_npy(arena, path, contents, stored);
}
