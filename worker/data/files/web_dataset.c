// WebDataset: tar shards in which neighbouring files with one stem make a sample. They are indexed,
// so that a sample is read where it lies and any order is exact.
#include <archive.h>
#include <archive_entry.h>
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "core/activity.h"
#include "worker/data/files/catalogue.h"
#include "worker/data/files/match.h"
#include "worker/data/images/picture.h"
#include "worker/data/npy.h"

enum { TAR_BLOCK = 512, MAX_SHARDS = 1000000, MAX_LABEL_BYTES = 31 };

typedef struct {
    xl_dataset dataset;
    const char *urls, *input, *target;
    bool skip_damaged;
} web_dataset;

static const xl_option options[] = {
    XL_PATH(web_dataset, urls,
            "Local .tar files: a path, a glob, or a range as in 'a-{00..15}.tar'",
            .required = true),
    XL_TEXT(web_dataset, input, "The extensions, joined by `;`, of a sample's JPEG, PNG or .npy",
            .fallback = "jpg;jpeg;png"),
    XL_TEXT(web_dataset, target, "The extension of its .npy target, or of a class number as text",
            .fallback = "cls"),
    XL_DATASET_OPTIONS,
    XL_SKIP_DAMAGED_OPTION(web_dataset),
    {0},
};

static bool is_among(const char *extension, const char *list) {
    const size_t length = strlen(extension);
    for (const char *item = list; *item; item += strspn(item, "; ")) {
        const size_t item_length = strcspn(item, "; ");
        if (item_length == length && strncasecmp(item, extension, length) == 0)
            return true;
        item += item_length;
    }
    return false;
}

typedef struct {
    const web_dataset *dataset;
    xl_group *group;
    struct archive *library;
    int64_t end; // of the last member
    bool has_input, has_target;
} shard;

static xl_status fail_damaged(const shard *self, const char *cause) {
    return xl_fail(XL_BAD_INPUT,
                   "%s is cut off, compressed or no tar file (%s): copy it again, or unpack a "
                   ".tar.gz to .tar",
                   self->group->name, cause ? cause : "it ends early");
}

static xl_found_sample *last_sample(const shard *self) {
    const xl_group *group = self->group;
    return group->samples.count ? &group->samples.items[group->samples.count - 1] : NULL;
}

static xl_status end_sample(const shard *self) {
    if (!last_sample(self) || (self->has_input && self->has_target))
        return XL_OK;
    return xl_fail(XL_BAD_INPUT,
                   "sample %s of %s has no %s file: set `%s` to its extension, or pack a sample's "
                   "files next to each other, as `tar --sort=name` does",
                   last_sample(self)->key, self->group->name,
                   self->has_input ? self->dataset->target : self->dataset->input,
                   self->has_input ? "target" : "input");
}

static xl_status read_label(const shard *self, const char *name, int64_t bytes, int32_t *label) {
    char text[MAX_LABEL_BYTES + 1] = "";
    if (bytes <= MAX_LABEL_BYTES && archive_read_data(self->library, text, bytes) != bytes)
        return fail_damaged(self, archive_error_string(self->library));
    char *end = NULL;
    const long number = strtol(text, &end, 10);
    *label = (int32_t)number;
    if (end > text && end + strspn(end, " \t\r\n") == text + bytes && number == *label)
        return XL_OK;
    return xl_fail(XL_BAD_INPUT, "%s in %s is no class number: write one as text, or use a .npy",
                   name, self->group->name);
}

static xl_status begin_sample(shard *self, const char *name, size_t stem) {
    const xl_found_sample *last = last_sample(self);
    if (last && strncmp(last->key, name, stem) == 0 && last->key[stem] == '\0')
        return XL_OK;
    XL_TRY(end_sample(self));
    char *key = memcpy(xl_alloc(self->group->arena, stem + 1), name, stem);
    XL_PUSH(self->group->arena, self->group->samples, {key});
    self->has_input = self->has_target = false;
    return XL_OK;
}

static xl_status add_member(shard *self, struct archive_entry *member) {
    const int64_t offset = archive_filter_bytes(self->library, 0);
    const int64_t bytes = xl_min(archive_entry_size(member), XL_TOO_MANY_ELEMENTS);
    const char *name = archive_entry_pathname(member);
    if (bytes < 0)
        return fail_damaged(self, "a member's size is negative");
    self->end = offset + xl_round_up(bytes, TAR_BLOCK);
    if (!name || archive_entry_filetype(member) == AE_IFDIR)
        return XL_OK;
    const char *base = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    const char *dot = strchr(base, '.');
    const bool is_input = dot && dot > base && is_among(dot + 1, self->dataset->input);
    const bool is_target = dot && dot > base && is_among(dot + 1, self->dataset->target);
    if (!is_input && !is_target)
        return XL_OK;
    XL_TRY(begin_sample(self, name, dot - name));
    if (archive_entry_filetype(member) != AE_IFREG || archive_entry_hardlink(member) ||
        archive_entry_sparse_count(member) > 0 || (is_input ? self->has_input : self->has_target))
        return xl_fail(XL_BAD_INPUT,
                       "%s in %s is a link, is sparse, or is its sample's second of that kind: "
                       "pack plain files with names of their own",
                       name, self->group->name);
    xl_entry *entry = &last_sample(self)->entry;
    self->has_input |= is_input;
    self->has_target |= is_target;
    if (is_input)
        *entry = (xl_entry){offset,
                            entry->target_offset,
                            xl_entry_bytes(bytes),
                            entry->target_bytes,
                            .label = entry->label,
                            .doubtful = bytes == 0 || bytes > XL_MAX_PICTURE_BYTES};
    if (is_target && strcasecmp(strrchr(base, '.'), ".npy") != 0)
        return read_label(self, name, bytes, &entry->label);
    if (is_target) {
        entry->target_offset = offset;
        entry->target_bytes = xl_entry_bytes(bytes);
    }
    return XL_OK;
}

static xl_status list_members(shard *self, int file) {
    struct stat about;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        return xl_fail(XL_BAD_INPUT, "%s is not a regular file: name .tar files",
                       self->group->name);
    xl_stamp_group(self->group, &about);
    archive_read_support_format_tar(self->library);
    int result = archive_read_open_fd(self->library, file, (size_t)8 * TAR_BLOCK);
    struct archive_entry *member = NULL;
    while (result == ARCHIVE_OK || result == ARCHIVE_WARN) { // which is about a name's encoding
        if (member)
            XL_TRY(add_member(self, member));
        result = archive_read_next_header(self->library, &member);
        xl_note_progress();
    }
    // The library takes a file that ends between two members, without its closing block, for whole.
    if (result != ARCHIVE_EOF || self->end + TAR_BLOCK > about.st_size)
        return fail_damaged(self,
                            result == ARCHIVE_EOF ? NULL : archive_error_string(self->library));
    if (self->group->samples.count == 0)
        return xl_fail(XL_BAD_INPUT, "%s has no %s file: set `input` to its samples' extension",
                       self->group->name, self->dataset->input);
    return end_sample(self);
}

static xl_status list_shard(const void *dataset, xl_group *group) {
    const int file = open(group->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return xl_fail_errno(XL_BAD_INPUT, "cannot open %s", group->name);
    shard self = {dataset, group, archive_read_new()};
    const xl_status status = list_members(&self, file);
    archive_read_free(self.library);
    close(file);
    return status;
}

static xl_status list_shards(xl_arena *arena, const char *pattern, xl_texts *paths) {
    if (strstr(pattern, "://") || strstr(pattern, "/pipe:"))
        return xl_fail(XL_BAD_INPUT, "only local files can be indexed: download the shards first");
    const char *brace = strrchr(pattern, '{');
    char *dots = NULL;
    char *end = NULL;
    const long first = brace && isdigit((unsigned char)brace[1]) ? strtol(brace + 1, &dots, 10) : 0;
    const long last = dots && strncmp(dots, "..", 2) == 0 ? strtol(dots + 2, &end, 10) : 0;
    if (!end || *end != '}')
        return xl_match_files(arena, pattern, paths);
    if (last < first || last - first >= MAX_SHARDS)
        return xl_fail(XL_BAD_INPUT, "the range of %s must rise, by less than a million", pattern);
    for (long i = 0; i <= last - first; i++)
        XL_PUSH(arena, *paths,
                xl_format(arena, "%.*s%0*ld%s", (int)(brace - pattern), pattern,
                          (int)(dots - brace - 1), first + i, end + 1));
    return XL_OK;
}

static xl_status scan(const void *dataset, xl_arena *arena, xl_bytes *index) {
    const web_dataset *self = dataset;
    if (strchr(self->target, ';'))
        return xl_fail_option(self, "target", "takes one extension: remove the others");
    xl_catalogue_source source = {.skip_damaged = self->skip_damaged, .list = list_shard};
    XL_TRY(xl_blame(list_shards(arena, self->urls, &source.groups), self, "urls"));
    return xl_blame(xl_make_catalogue(self, source, arena, index), self, "urls");
}

static xl_status open_shards(const void *dataset, xl_arena *arena, xl_samples *samples) {
    const xl_dataset *self = dataset;
    XL_TRY(xl_open_catalogue(xl_unpack_catalogue(arena, NULL, self->index), NULL, arena, samples));
    return xl_blame(xl_check_channels_first(samples->inputs_source, &samples->inputs), self,
                    "input");
}

const xl_dataset_type xl_web_dataset = {
    .component = {&xl_dataset_kind, "WebDataset", .help = "Images or arrays in tar shards",
                  .size = sizeof(web_dataset), .options = options},
    .open = open_shards,
    .scan = scan,
};
