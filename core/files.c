// Whole-file input and crash-safe output.
#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/activity.h"
#include "core/memory.h"
#include "core/text.h"

bool xl_starts_with(xl_bytes contents, const char *mark) {
    return contents.size >= strlen(mark) && memcmp(contents.data, mark, strlen(mark)) == 0;
}

bool xl_file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

const char *xl_absolute_path(xl_arena *arena, const char *path) {
    char folder[PATH_MAX];
    if (path[0] == '/' || !getcwd(folder, sizeof folder))
        return path;
    return xl_format(arena, "%s/%s", folder, strncmp(path, "./", 2) == 0 ? path + 2 : path);
}

const char *xl_real_path(xl_arena *arena, const char *path) {
    char real[PATH_MAX];
    return realpath(path, real) ? xl_format(arena, "%s", real) : path;
}

bool xl_replace_link(const char *link, const char *target) {
    char temporary[PATH_MAX + 16];
    snprintf(temporary, sizeof temporary, "%s.%d", link, getpid());
    const bool replaced = symlink(target, temporary) == 0 && rename(temporary, link) == 0;
    if (!replaced)
        unlink(temporary);
    return replaced;
}

xl_status xl_make_folders(const char *path) {
    char prefix[PATH_MAX];
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        snprintf(prefix, sizeof prefix, "%.*s", (int)end, path);
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return xl_fail_errno(XL_BAD_INPUT, "cannot create the folder %s", prefix);
    }
    return XL_OK;
}

static void explain_bus_error(int number) {
    static const char message[] =
        "explaunch: error: a memory-mapped file was cut short while in use, "
        "or its disk failed: do not rewrite data during a run\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(XL_FAILED);
}

static xl_status map_descriptor(xl_arena *arena, int file, const char *path, xl_bytes *contents) {
    struct stat about;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        return xl_fail(XL_BAD_INPUT, "%s is not a regular file", path);
    if (about.st_size == 0)
        return xl_fail(XL_BAD_INPUT, "%s is empty", path);
    void *address = mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (address == MAP_FAILED)
        return xl_fail_errno(XL_BAD_INPUT, "cannot read %s", path);
    signal(SIGBUS, explain_bus_error);
    xl_arena_own_mapping(arena, address, about.st_size);
    *contents = (xl_bytes){address, about.st_size};
    return XL_OK;
}

xl_status xl_map_file(xl_arena *arena, const char *path, xl_bytes *contents) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a pipe must not block us
    if (file < 0)
        return xl_fail_errno(XL_BAD_INPUT, "cannot open %s", path);
    const xl_status status = map_descriptor(arena, file, path, contents);
    close(file);
    return status;
}

xl_status xl_load_file(xl_arena *arena, const char *path, xl_bytes *contents) {
    XL_TRY(xl_map_file(arena, path, contents));
    if (contents->size > (size_t)256 << 20)
        return XL_OK;
    void *copy = NULL;
    XL_TRY(xl_allocate_pages(arena, contents->size, path, &copy));
    memcpy(copy, contents->data, contents->size);
    madvise((void *)contents->data, contents->size, MADV_DONTNEED);
    contents->data = copy;
    return XL_OK;
}

xl_status xl_read_file(xl_arena *arena, const char *path, size_t limit, xl_bytes *contents) {
    FILE *file = fopen(path, "re");
    if (!file)
        return xl_fail_errno(XL_BAD_INPUT, "cannot open %s", path);
    uint8_t *data = xl_alloc(arena, limit + 1);
    *contents = (xl_bytes){data, fread(data, 1, limit + 1, file)};
    xl_status status = XL_OK;
    if (ferror(file))
        status = xl_fail_errno(XL_BAD_INPUT, "cannot read %s", path);
    else if (contents->size > limit)
        status = xl_fail(XL_BAD_INPUT, "%s is larger than the limit of %s", path,
                         xl_bytes_text((double)limit).text);
    fclose(file);
    return status;
}

bool xl_sync_file(int file) {
    const xl_time_use before = xl_spend_time_on(XL_SAVING);
    const bool synced = fsync(file) == 0;
    xl_spend_time_on(before);
    return synced;
}

// Makes a rename durable. Some file systems cannot sync a folder, which is no reason to stop.
static void sync_parent_folder(const char *path) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    const int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        xl_sync_file(folder);
        close(folder);
    }
}

xl_status xl_replace_file(const char *path, xl_file_writer *write, const void *contents) {
    char temporary[PATH_MAX + 16];
    snprintf(temporary, sizeof temporary, "%s.partial", path);
    FILE *file = fopen(temporary, "we");
    if (!file)
        return xl_fail_errno(XL_FAILED, "cannot write %s", path);
    xl_status status = write(file, contents);
    if (status == XL_OK && (fflush(file) != 0 || ferror(file) || !xl_sync_file(fileno(file))))
        status = xl_fail_errno(XL_FAILED, "cannot write %s", path);
    if (fclose(file) != 0 && status == XL_OK)
        status = xl_fail_errno(XL_FAILED, "cannot write %s", path);
    if (status == XL_OK && rename(temporary, path) != 0)
        status = xl_fail_errno(XL_FAILED, "cannot write %s", path);
    if (status == XL_OK)
        sync_parent_folder(path);
    else
        unlink(temporary);
    return status;
}
