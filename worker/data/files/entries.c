// Reads the samples that a catalogue lists.
#include "worker/data/files/catalogue.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "core/memory.h"
#include "worker/data/images/picture.h"
#include "worker/data/npy.h"
#include "worker/data/stored_array.h"

static xl_status read_bytes(int file, const char *path, int64_t offset, size_t bytes,
                            xl_sample *sample, xl_bytes *contents) {
    struct stat about = {0};
    if (offset < 0 && (fstat(file, &about) != 0 || !S_ISREG(about.st_mode)))
        return xl_fail(XL_BAD_INPUT, "%s is not a regular file", path);
    contents->size = offset < 0 ? (size_t)about.st_size : bytes;
    if (contents->size > XL_MAX_PICTURE_BYTES)
        return xl_fail(XL_BAD_INPUT, "%s has a sample past the limit of 1 GiB: remove it", path);
    uint8_t *data = NULL;
    XL_TRY(xl_sample_memory(sample, contents->size, (void **)&data));
    contents->data = data;
    for (size_t done = 0; done < contents->size;) {
        const ssize_t count =
            pread(file, data + done, contents->size - done, xl_max(offset, 0) + (off_t)done);
        if (count == 0)
            return xl_fail(XL_BAD_INPUT, "%s was cut short: do not rewrite data during a run",
                           path);
        if (count < 0 && errno != EINTR)
            return xl_fail_errno(XL_FAILED, "cannot read %s", path);
        done += xl_max(count, 0);
    }
    return XL_OK;
}

xl_status xl_read_part_of_file(const char *path, int64_t offset, size_t bytes, xl_sample *sample,
                               xl_bytes *contents) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a pipe must not block us
    if (file < 0)
        return xl_fail_errno(XL_BAD_INPUT, "cannot open %s", path);
    const xl_status status = read_bytes(file, path, offset, bytes, sample, contents);
    close(file);
    return status;
}

static const char *name_entry(const void *state, int64_t index, xl_arena *arena) {
    const xl_catalogue *self = state;
    const xl_entry *entry = &self->entries[index];
    const char *group = self->groups.items[entry->group];
    return self->root ? xl_format(arena, "%s/%s/%s", self->root, group, self->text + entry->key)
                      : xl_format(arena, "sample %s of %s", self->text + entry->key, group);
}

// Inputs that are no image become floats.
static xl_status copy_array(const xl_array *parsed, bool is_input, xl_sample *sample,
                            xl_array *array) {
    const bool converts =
        is_input && parsed->dtype != XL_F32 && !xl_is_image_sample(parsed->dtype, parsed->shape);
    *array = (xl_array){converts ? XL_F32 : parsed->dtype, parsed->shape};
    if (is_input && array->shape.rank == 0)
        array->shape = XL_SHAPE(1);
    void *values = NULL;
    XL_TRY(xl_sample_memory(sample, xl_array_bytes(array), &values));
    array->data = values;
    if (!converts)
        memcpy(values, parsed->data, xl_array_bytes(array));
    for (int64_t i = 0, count = converts ? xl_elements(array->shape) : 0; i < count; i++)
        ((float *)values)[i] = (float)xl_array_value(parsed, i);
    return XL_OK;
}

static xl_status parse_array(const xl_catalogue *self, int64_t index, xl_bytes file, bool is_input,
                             xl_sample *sample) {
    xl_arena *arena = xl_arena_new();
    const char *name = name_entry(self, index, arena);
    xl_array parsed;
    xl_status status = xl_parse_npy(arena, name, file, &parsed);
    if (status == XL_OK && parsed.shape.rank == XL_MAX_RANK)
        status =
            xl_fail(XL_BAD_INPUT, "%s has over %d dimensions: join some", name, XL_MAX_RANK - 1);
    if (status == XL_OK)
        status = copy_array(&parsed, is_input, sample, is_input ? &sample->input : &sample->target);
    xl_arena_free(arena);
    return status;
}

static xl_status read_entry(const void *state, int64_t index, xl_sample *sample) {
    const xl_catalogue *self = state;
    const xl_entry *entry = &self->entries[index];
    const char *group = self->groups.items[entry->group];
    if (self->root) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/%s", self->root, group, self->text + entry->key);
        return xl_read_part_of_file(path, -1, 0, sample, &sample->image);
    }
    xl_bytes file;
    XL_TRY(xl_read_part_of_file(group, entry->offset, entry->bytes, sample, &file));
    if (xl_is_npy(file))
        XL_TRY(parse_array(self, index, file, true, sample));
    else
        sample->image = file;
    if (entry->target_offset == 0)
        return XL_OK;
    XL_TRY(xl_read_part_of_file(group, entry->target_offset, entry->target_bytes, sample, &file));
    return parse_array(self, index, file, false, sample);
}

xl_samples xl_catalogue_inputs(const xl_catalogue *catalogue) {
    const xl_catalogue_header *header = catalogue->header;
    return (xl_samples){
        .inputs = {header->input_dtype, xl_stacked_shape(header->samples, header->input)},
        .inputs_source = catalogue->root ? catalogue->root : catalogue->groups.items[0],
        .reader = {catalogue, read_entry, name_entry, header->fingerprint, .inputs_vary = true}};
}

xl_status xl_open_catalogue(const xl_catalogue *catalogue, const int32_t *labels, xl_arena *arena,
                            xl_samples *samples) {
    const xl_catalogue_header *header = catalogue->header;
    const xl_samples *training = samples->training;
    *samples = xl_catalogue_inputs(catalogue);
    samples->training = training;
    samples->targets_source = samples->inputs_source;
    samples->targets =
        (xl_array){header->target_dtype, xl_stacked_shape(header->samples, header->target)};
    if (catalogue->entries->target_offset > 0)
        return XL_OK;
    int32_t *numbers = NULL;
    XL_TRY(xl_allocate_pages(arena, header->samples * sizeof *numbers, "the labels",
                             (void **)&numbers));
    for (int64_t i = 0; i < header->samples; i++) {
        const xl_entry *entry = &catalogue->entries[i];
        numbers[i] = labels ? labels[entry->group] : entry->label;
    }
    samples->targets = (xl_array){XL_I32, XL_SHAPE(header->samples), numbers};
    return XL_OK;
}
