// A safetensors file is a header length, a JSON header and the tensors' bytes, without gaps.
#include "core/safetensors.h"

#include <endian.h>
#include <stdlib.h>
#include <xxhash.h>

#include "core/activity.h"
#include "core/direct_output.h"
#include "core/json.h"
#include "core/numbers.h"
#include "core/quota.h"

static const char seal_name[] = "checksum";
static const char seal_kind[] = "xxh3_64";
enum { PART_BYTES = 256 << 10 }; // which stay in cache from their hash to their copy

typedef struct {
    xl_arena *arena;
    const char *path;
    const char *header;
    XL_LIST(const xl_array *) arrays;
    XXH3_state_t *hash; // NULL for no seal
} layout;

json_t *xl_shape_json(xl_shape shape) {
    json_t *sizes = json_array();
    for (int i = 0; i < shape.rank; i++)
        json_array_append_new(sizes, json_integer(shape.size[i]));
    return sizes;
}

static json_t *describe(const xl_array *array, size_t offset) {
    return json_pack("{ss so s[II]}", "dtype", xl_dtype_name(array->dtype), "shape",
                     xl_shape_json(array->shape), "data_offsets", (json_int_t)offset,
                     (json_int_t)offset + (json_int_t)xl_array_bytes(array));
}

// Either of `output` and `hash` may be NULL.
static bool pour(const void *data, size_t bytes, xl_direct_output *output, XXH3_state_t *hash) {
    for (size_t done = 0; done < bytes; done += PART_BYTES) {
        const size_t part = xl_min(PART_BYTES, (int64_t)(bytes - done));
        if (hash)
            XXH3_64bits_update(hash, (const char *)data + done, part);
        if (output && !xl_write_direct(output, (const char *)data + done, part))
            return false;
        xl_note_progress();
    }
    return true;
}

static xl_status write_layout(FILE *file, const void *contents) {
    const layout *plan = contents;
    xl_direct_output output;
    XL_TRY(xl_open_direct_output(plan->arena, fileno(file), &output));
    const uint64_t length = htole64(strlen(plan->header));
    bool written = pour(&length, sizeof length, &output, plan->hash) &&
                   pour(plan->header, strlen(plan->header), &output, plan->hash);
    for (int i = 0; i < plan->arrays.count && written; i++)
        written = pour(plan->arrays.items[i]->data, xl_array_bytes(plan->arrays.items[i]), &output,
                       plan->hash);
    const uint64_t seal = plan->hash ? htole64(XXH3_64bits_digest(plan->hash)) : 0;
    if (!written || !pour(&seal, plan->hash ? sizeof seal : 0, &output, NULL) ||
        !xl_flush_direct(&output))
        return xl_fail_errno(XL_FAILED, "cannot write %s", plan->path);
    return XL_OK;
}

static XXH3_state_t *start_hash(void) {
    XXH3_state_t *hash = XXH3_createState();
    if (XXH3_64bits_reset(hash) != XXH_OK)
        xl_exit_for_lack_of_memory();
    return hash;
}

xl_status xl_write_safetensors(const char *path, const xl_safetensors *file) {
    xl_arena *arena = xl_arena_new();
    json_t *metadata = json_pack("{ss}", "format", "pt");
    json_object_update(metadata, file->metadata);
    json_t *header = xl_own_json(arena, json_pack("{so}", "__metadata__", metadata));
    layout plan = {arena, path, .hash = file->sealed ? start_hash() : NULL};
    size_t offset = 0;
    // Wider types go first, which keeps every tensor aligned.
    for (size_t width = 8; width > 0; width /= 2)
        for (int i = 0; i < file->tensors.count; i++) {
            const xl_array *array = &file->tensors.items[i].array;
            if (xl_dtype_bytes(array->dtype) != width)
                continue;
            json_object_set_new(header, file->tensors.items[i].name, describe(array, offset));
            XL_PUSH(arena, plan.arrays, array);
            offset += xl_array_bytes(array);
        }
    if (file->sealed) {
        json_object_set_new(metadata, seal_name, json_string(seal_kind));
        json_object_set_new(header, seal_name,
                            describe(&(xl_array){XL_U8, XL_SHAPE(sizeof(uint64_t))}, offset));
    }
    const char *text = xl_json_text(arena, header);
    plan.header = xl_format(arena, "%-*s", (int)xl_round_up((int64_t)strlen(text), 8), text);
    const xl_status status = xl_replace_file(path, write_layout, &plan);
    XXH3_freeState(plan.hash);
    xl_arena_free(arena);
    return status;
}

static xl_status fail_damaged(const char *path, const char *cause) {
    return xl_fail(XL_BAD_INPUT, "%s is damaged or cut short (%s): copy or download it again", path,
                   cause);
}

static xl_status fail_other_format(const char *path, xl_bytes file) {
    if (xl_starts_with(file, "PK\3\4") || xl_starts_with(file, "\x80\2"))
        return xl_fail(XL_BAD_INPUT,
                       "%s is a PyTorch pickle, which only Python can read: convert it with "
                       "safetensors.torch.save_file(torch.load(PATH), \"model.safetensors\")",
                       path);
    if (xl_starts_with(file, "version https://git-lfs"))
        return xl_fail(XL_BAD_INPUT, "%s is only a Git LFS pointer: run `git lfs pull`", path);
    return xl_fail(XL_BAD_INPUT,
                   "%s is not a safetensors file, or its header is damaged: save it with "
                   "safetensors.torch.save_file, or download it again",
                   path);
}

// Leaves `file` as the bytes after the header.
static xl_status read_header(xl_arena *arena, const char *path, xl_bytes *file, json_t **header) {
    enum { MAX_HEADER_BYTES = 100000000 }; // the format's own limit
    uint64_t length = 0;
    if (file->size > sizeof length && file->data[sizeof length] == '{')
        memcpy(&length, file->data, sizeof length);
    length = le64toh(length);
    const bool is_within_file = length <= file->size - sizeof length;
    if (length == 0 || (length > MAX_HEADER_BYTES && !is_within_file))
        return fail_other_format(path, *file);
    if (!is_within_file)
        return fail_damaged(path, "it ends within its header");
    if (length > MAX_HEADER_BYTES)
        return xl_fail(
            XL_BAD_INPUT,
            "the header of %s is past the limit of %d bytes: save its tensors in several files",
            path, MAX_HEADER_BYTES);
    const uint8_t *text = file->data + sizeof length;
    json_error_t error;
    *header =
        xl_own_json(arena, json_loadb((const char *)text, length, JSON_REJECT_DUPLICATES, &error));
    if (!*header)
        return fail_damaged(path, xl_format(arena, "in its header: %s", error.text));
    *file = (xl_bytes){text + length, file->size - sizeof length - length};
    return XL_OK;
}

bool xl_shape_from_json(const json_t *sizes, xl_shape *shape) {
    if (!json_is_array(sizes) || json_array_size(sizes) > XL_MAX_RANK)
        return false;
    for (shape->rank = 0; shape->rank < (int)json_array_size(sizes); shape->rank++) {
        const json_t *size = json_array_get(sizes, shape->rank);
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return false;
        shape->size[shape->rank] = xl_min(json_integer_value(size), XL_TOO_MANY_ELEMENTS);
    }
    return true;
}

static xl_status read_entry(xl_arena *arena, const char *path, xl_bytes data, json_t *entry,
                            xl_named_array *tensor) {
    xl_array *array = &tensor->array;
    const char *dtype = NULL;
    json_t *sizes = NULL;
    json_int_t begin = 0;
    json_int_t end = 0;
    if (json_unpack(entry, "{ss so s[II!]}", "dtype", &dtype, "shape", &sizes, "data_offsets",
                    &begin, &end) != 0 ||
        !xl_shape_from_json(sizes, &array->shape))
        return fail_damaged(path, xl_format(arena,
                                            "%s needs a dtype, data_offsets and a shape of at most "
                                            "%d sizes",
                                            tensor->name, XL_MAX_RANK));
    while (array->dtype < XL_DTYPE_COUNT && strcmp(xl_dtype_name(array->dtype), dtype) != 0)
        array->dtype++;
    if (array->dtype == XL_DTYPE_COUNT)
        return xl_fail(XL_BAD_INPUT, "%s holds %s as %s: convert it to F32, BF16 or F16", path,
                       tensor->name, dtype);
    if (begin < 0 || end < begin || (size_t)end > data.size ||
        (size_t)(end - begin) != xl_array_bytes(array))
        return fail_damaged(
            path, xl_format(arena, "%s takes %zu bytes, but has offsets %lld to %lld of %zu",
                            tensor->name, xl_array_bytes(array), begin, end, data.size));
    array->data = data.data + begin;
    return XL_OK;
}

static int compare_places(const void *first, const void *second) {
    const xl_array *a = &((const xl_named_array *)first)->array;
    const xl_array *b = &((const xl_named_array *)second)->array;
    if (a->data != b->data)
        return a->data < b->data ? -1 : 1;
    return (xl_array_bytes(a) > 0) - (xl_array_bytes(b) > 0);
}

xl_status xl_read_safetensors(xl_arena *arena, const char *path, xl_safetensors *file) {
    *file = (xl_safetensors){0};
    json_t *header = NULL;
    XL_TRY(xl_map_file(arena, path, &file->contents));
    xl_bytes data = file->contents;
    XL_TRY(read_header(arena, path, &data, &header));
    file->metadata = xl_own_json(arena, json_incref(json_object_get(header, "__metadata__")));
    const char *seal = json_string_value(json_object_get(file->metadata, seal_name));
    file->sealed = seal && strcmp(seal, seal_kind) == 0;
    json_object_del(header, "__metadata__");
    xl_named_array *found = XL_NEW_ARRAY(arena, xl_named_array, json_object_size(header));
    size_t count = 0;
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (header, name, entry) {
        found[count].name = name;
        XL_TRY(read_entry(arena, path, data, entry, &found[count++]));
    }
    qsort(found, count, sizeof *found, compare_places);
    const uint8_t *next = data.data;
    for (size_t i = 0; i < count; i++) {
        if (found[i].array.data != next)
            return fail_damaged(path, xl_format(arena,
                                                "%s does not start where the tensor before it ends",
                                                found[i].name));
        next += xl_array_bytes(&found[i].array);
        if (!file->sealed || strcmp(found[i].name, seal_name) != 0)
            XL_PUSH(arena, file->tensors, found[i]);
    }
    return next == data.data + data.size ? XL_OK
                                         : fail_damaged(path, "bytes follow its last tensor");
}

xl_status xl_check_seal(const xl_safetensors *file, const char *path) {
    uint64_t seal = 0;
    const size_t covered = file->contents.size - sizeof seal;
    memcpy(&seal, file->contents.data + covered, sizeof seal);
    XXH3_state_t *hash = start_hash();
    pour(file->contents.data, covered, NULL, hash);
    const bool whole = XXH3_64bits_digest(hash) == le64toh(seal);
    XXH3_freeState(hash);
    return whole ? XL_OK : fail_damaged(path, "its checksum does not match");
}

xl_status xl_map_safetensors(xl_arena *arena, const char *path, xl_named_arrays *tensors) {
    xl_safetensors file;
    XL_TRY(xl_read_safetensors(arena, path, &file));
    for (int i = 0; i < file.tensors.count; i++)
        XL_PUSH(arena, *tensors, file.tensors.items[i]);
    return XL_OK;
}
