// Finds what only opening a dataset's files can tell: which are damaged, the first sample's shape,
// and a hash of their contents. The findings are noted in the user's cache folder under the files'
// names, sizes and times, so that a later start, such as a resume, opens none of them.
#include "worker/data/files/catalogue.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/log.h"
#include "core/problems.h"
#include "core/safetensors.h"
#include "worker/data/files/parallel.h"
#include "worker/data/images/picture.h"

enum { SMALL_SET_BYTES = 64 << 20, HASHED_IF_SMALL = 4096, HASHED_IF_LARGE = 256, NAMED = 10 };

typedef struct {
    xl_catalogue *catalogue;
    xl_samples samples;
    bool skip_damaged;
    bool *damaged;
    int64_t hashed;
    uint64_t hashes[HASHED_IF_SMALL];
} survey;

static uint64_t hash_text(const char *text, uint64_t hash) {
    return XXH3_64bits_withSeed(text, strlen(text) + 1, hash);
}

// A shard's name is a path, and so no part of it.
static uint64_t hash_listing(const xl_catalogue *catalogue) {
    uint64_t hash = 0;
    for (int i = 0; i < catalogue->groups.count && catalogue->root; i++)
        hash = hash_text(catalogue->groups.items[i], hash);
    for (int64_t i = 0; i < catalogue->header->samples; i++) {
        const xl_entry *entry = &catalogue->entries[i];
        const uint32_t sizes[] = {entry->bytes, entry->target_bytes};
        hash = hash_text(catalogue->text + entry->key, hash);
        hash = XXH3_64bits_withSeed(sizes, sizeof sizes, hash);
    }
    return hash;
}

// A file that cannot be read at all is an error even so: its disk may be back in a minute.
static xl_status check_entry(void *context, int64_t index, xl_scratch_memory *scratch) {
    survey *self = context;
    xl_sample sample = {.scratch = scratch};
    if (!self->skip_damaged && !self->catalogue->entries[index].doubtful)
        return XL_OK;
    XL_TRY(xl_read_sample(&self->samples, index, &sample));
    const xl_status status = sample.image.data ? xl_check_picture(sample.image, scratch) : XL_OK;
    self->damaged[index] = self->skip_damaged && status == XL_BAD_INPUT;
    return self->damaged[index] ? XL_OK : xl_blame_picture(status, &self->samples, index);
}

static xl_status drop_damaged(survey *self, xl_arena *arena) {
    xl_catalogue *catalogue = self->catalogue;
    const int64_t all = catalogue->header->samples;
    int64_t kept = 0;
    for (int64_t i = 0; i < all; i++) {
        if (!self->damaged[i])
            catalogue->entries[kept++] = catalogue->entries[i];
        else if (i - kept < NAMED)
            xl_log("Skipping %s", xl_sample_name(&self->samples, i, arena));
    }
    catalogue->header->samples = kept;
    if (kept == 0)
        return xl_fail(XL_BAD_INPUT,
                       "none of the images in %s is a whole JPEG or PNG: convert them",
                       self->samples.inputs_source);
    if (kept < all)
        xl_warn("skipped %s damaged or unreadable image(s) of %s in %s",
                xl_count_text(all - kept).text, xl_count_text(all).text,
                self->samples.inputs_source);
    return XL_OK;
}

static xl_status describe_first(survey *self, const xl_sample *sample) {
    xl_catalogue_header *header = self->catalogue->header;
    header->input_dtype = sample->input.dtype;
    header->input = sample->input.shape;
    header->target_dtype = sample->target.dtype;
    header->target = sample->target.shape;
    if (!sample->image.data)
        return XL_OK;
    xl_picture picture;
    XL_TRY(xl_blame_picture(xl_open_picture(sample->image, &picture), &self->samples, 0));
    header->input_dtype = XL_U8;
    header->input = XL_SHAPE(XL_PICTURE_COLOURS, picture.height, picture.width);
    return XL_OK;
}

static xl_status hash_entry(void *context, int64_t index, xl_scratch_memory *scratch) {
    survey *self = context;
    xl_sample sample = {.scratch = scratch};
    XL_TRY(xl_read_sample(&self->samples, index * self->catalogue->header->samples / self->hashed,
                          &sample));
    const uint64_t input = sample.image.data ? XXH3_64bits(sample.image.data, sample.image.size)
                                             : xl_array_fingerprint(&sample.input, 0);
    self->hashes[index] = sample.target.data ? xl_array_fingerprint(&sample.target, input) : input;
    return index == 0 ? describe_first(self, &sample) : XL_OK;
}

static xl_status hash_contents(survey *self) {
    const xl_catalogue *catalogue = self->catalogue;
    int64_t bytes = 0;
    for (int64_t i = 0; i < catalogue->header->samples; i++)
        bytes += (int64_t)catalogue->entries[i].bytes + catalogue->entries[i].target_bytes;
    self->hashed = xl_min(catalogue->header->samples,
                          bytes <= SMALL_SET_BYTES ? HASHED_IF_SMALL : HASHED_IF_LARGE);
    XL_TRY(xl_work_in_parallel(self->hashed, hash_entry, self));
    catalogue->header->fingerprint = XXH3_64bits_withSeed(
        self->hashes, self->hashed * sizeof *self->hashes, hash_listing(catalogue));
    return XL_OK;
}

// NULL if the user has none.
static const char *folder_of_notes(xl_arena *arena) {
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && cache[0] == '/')
        return xl_format(arena, "%s/explaunch", cache);
    return home && home[0] == '/' ? xl_format(arena, "%s/.cache/explaunch", home) : NULL;
}

static bool recall(survey *self, json_t *note) {
    xl_catalogue_header found = *self->catalogue->header;
    json_t *damaged = NULL;
    json_t *shapes[2] = {0};
    int dtypes[2] = {0};
    json_int_t fingerprint = 0;
    if (json_unpack(note, "{so s[oo] s[ii] sI}", "damaged", &damaged, "shapes", &shapes[0],
                    &shapes[1], "types", &dtypes[0], &dtypes[1], "fingerprint",
                    &fingerprint) != 0 ||
        !xl_shape_from_json(shapes[0], &found.input) ||
        !xl_shape_from_json(shapes[1], &found.target))
        return false;
    found.input_dtype = (unsigned)dtypes[0] % XL_DTYPE_COUNT;
    found.target_dtype = (unsigned)dtypes[1] % XL_DTYPE_COUNT;
    found.fingerprint = (uint64_t)fingerprint;
    *self->catalogue->header = found;
    for (size_t i = 0; i < json_array_size(damaged); i++)
        self->damaged[(uint64_t)json_integer_value(json_array_get(damaged, i)) % found.samples] =
            true;
    return true;
}

static json_t *make_note(const survey *self, int64_t listed) {
    const xl_catalogue_header *header = self->catalogue->header;
    json_t *damaged = json_array();
    for (int64_t i = 0; i < listed; i++)
        if (self->damaged[i])
            json_array_append_new(damaged, json_integer(i));
    return json_pack("{so s[oo] s[ii] sI}", "damaged", damaged, "shapes",
                     xl_shape_json(header->input), xl_shape_json(header->target), "types",
                     header->input_dtype, header->target_dtype, "fingerprint",
                     (json_int_t)header->fingerprint);
}

static xl_status run_survey(survey *self, xl_arena *arena, uint64_t stamp) {
    if (xl_collects_problems() && !self->skip_damaged)
        return hash_contents(self); // every bad file is named later, and not only the first
    const int64_t listed = self->catalogue->header->samples;
    const char *folder = folder_of_notes(arena);
    const uint64_t key[] = {hash_text(XL_VERSION, hash_listing(self->catalogue)), stamp,
                            self->skip_damaged};
    const char *path = xl_format(arena, "%s/%016" PRIx64 ".json", folder ? folder : "",
                                 XXH3_64bits(key, sizeof key));
    self->damaged = XL_NEW_ARRAY(arena, bool, listed);
    if (folder && recall(self, xl_own_json(arena, json_load_file(path, 0, NULL))))
        return drop_damaged(self, arena);
    XL_TRY(xl_work_in_parallel(listed, check_entry, self));
    XL_TRY(drop_damaged(self, arena));
    XL_TRY(hash_contents(self));
    if (folder && (xl_make_folders(folder) != XL_OK ||
                   xl_save_json(path, xl_own_json(arena, make_note(self, listed))) != XL_OK))
        xl_debug("The next start will open the dataset's files again: %s", xl_error_message());
    return XL_OK;
}

xl_status xl_survey_catalogue(xl_catalogue *catalogue, bool skip_damaged, uint64_t stamp) {
    const xl_samples samples = xl_catalogue_inputs(catalogue);
    if (catalogue->header->samples == 0)
        return xl_fail(XL_BAD_INPUT, "%s has no samples: correct the path", samples.inputs_source);
    xl_arena *arena = xl_arena_new();
    survey *self = XL_NEW(arena, survey);
    *self = (survey){catalogue, samples, skip_damaged};
    const xl_status status = run_survey(self, arena, stamp);
    xl_arena_free(arena);
    return status;
}
