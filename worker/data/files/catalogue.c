// Packs a catalogue: its header, its entries, and then the names of its groups and of its samples.
#include "worker/data/files/catalogue.h"

#include <xxhash.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "worker/data/files/parallel.h"

void xl_stamp_group(xl_group *group, const struct stat *file) {
    const struct timespec times[] = {file->st_mtim, file->st_ctim};
    group->stamp += XXH3_64bits_withSeed(times, sizeof times, file->st_ino); // in any order
}

uint32_t xl_entry_bytes(int64_t bytes) {
    return (uint32_t)xl_min(bytes, UINT32_MAX);
}

typedef struct {
    const void *dataset;
    xl_catalogue_source source;
    xl_group *groups;
} listing;

static xl_status list_group(void *context, int64_t index, xl_scratch_memory *scratch) {
    const listing *self = context;
    return self->source.list(self->dataset, &self->groups[index]);
}

static size_t entries_end(int64_t samples) {
    return sizeof(xl_catalogue_header) + samples * sizeof(xl_entry);
}

static xl_status pack(const listing *self, xl_arena *arena, xl_bytes *index) {
    const xl_texts names = self->source.groups;
    int64_t samples = 0;
    size_t text_bytes = 0;
    for (int group = 0; group < names.count; group++) {
        samples += self->groups[group].samples.count;
        text_bytes += strlen(names.items[group]) + 1;
        for (int i = 0; i < self->groups[group].samples.count; i++)
            text_bytes += strlen(self->groups[group].samples.items[i].key) + 1;
    }
    index->size = entries_end(samples) + text_bytes;
    if (index->size > INT32_MAX)
        return xl_fail(XL_BAD_INPUT,
                       "the index of %s samples is past the limit of 2 GiB: cut them into several "
                       "datasets, and join those with ConcatDataset",
                       xl_count_text(samples).text);
    xl_catalogue_header *header = NULL;
    XL_TRY(xl_allocate_pages(arena, index->size, "the dataset's index", (void **)&header));
    *header = (xl_catalogue_header){.samples = samples, .groups = names.count};
    index->data = (const uint8_t *)header;
    xl_entry *entry = (xl_entry *)(header + 1);
    char *const text = (char *)header + entries_end(samples);
    char *end = text;
    for (int group = 0; group < names.count; group++)
        end = stpcpy(end, names.items[group]) + 1;
    for (int group = 0; group < names.count; group++)
        for (int i = 0; i < self->groups[group].samples.count; i++, entry++) {
            const xl_found_sample *found = &self->groups[group].samples.items[i];
            *entry = found->entry;
            entry->key = (uint32_t)(end - text);
            entry->group = group;
            end = stpcpy(end, found->key) + 1;
        }
    return XL_OK;
}

xl_catalogue *xl_unpack_catalogue(xl_arena *arena, const char *root, xl_bytes index) {
    xl_catalogue_header *header = (xl_catalogue_header *)index.data;
    xl_catalogue *self = XL_NEW(arena, xl_catalogue);
    *self = (xl_catalogue){root, header, (xl_entry *)(header + 1),
                           (const char *)index.data + entries_end(header->samples)};
    for (const char *name = self->text; self->groups.count < header->groups;
         name += strlen(name) + 1)
        XL_PUSH(arena, self->groups, name);
    return self;
}

static xl_status list_and_pack(listing *self, xl_arena *lists, xl_arena *arena, xl_bytes *index,
                               uint64_t *stamp) {
    const xl_texts names = self->source.groups;
    self->groups = XL_NEW_ARRAY(lists, xl_group, names.count);
    for (int i = 0; i < names.count; i++)
        self->groups[i] = (xl_group){names.items[i], xl_child_arena(lists)};
    XL_TRY(xl_work_in_parallel(names.count, list_group, self));
    for (int i = 0; i < names.count; i++)
        *stamp = XXH3_64bits_withSeed(&self->groups[i].stamp, sizeof *stamp, *stamp);
    return pack(self, arena, index);
}

xl_status xl_make_catalogue(const void *dataset, xl_catalogue_source source, xl_arena *arena,
                            xl_bytes *index) {
    xl_arena *lists = xl_arena_new();
    uint64_t stamp = 0;
    const xl_status status =
        list_and_pack(&(listing){dataset, source}, lists, arena, index, &stamp);
    xl_arena_free(lists);
    XL_TRY(status);
    xl_catalogue *catalogue = xl_unpack_catalogue(arena, source.root, *index);
    const size_t text_bytes = index->size - entries_end(catalogue->header->samples);
    XL_TRY(xl_survey_catalogue(catalogue, source.skip_damaged, stamp));
    memmove(catalogue->entries + catalogue->header->samples, catalogue->text, text_bytes);
    index->size = entries_end(catalogue->header->samples) + text_bytes;
    return XL_OK;
}
