// A safetensors file is a header length, a JSON header and the tensors' bytes, without gaps.
#include "core/safetensors.h"

#include <endian.h>

#include "core/files.h"
#include "core/json.h"
#include "core/numbers.h"

typedef struct {
    const char *header;
    XL_LIST(const xl_array *) arrays;
} layout;

static json_t *describe(const xl_array *array, size_t offset) {
    json_t *shape = json_array();
    for (int i = 0; i < array->shape.rank; i++)
        json_array_append_new(shape, json_integer(array->shape.size[i]));
    return json_pack("{ss so s[II]}", "dtype", xl_dtype_name(array->dtype), "shape", shape,
                     "data_offsets", (json_int_t)offset,
                     (json_int_t)offset + (json_int_t)xl_array_bytes(array));
}

static xl_status write_layout(FILE *file, const void *contents) {
    const layout *plan = contents;
    const int padded = (int)xl_round_up((int64_t)strlen(plan->header), 8);
    const uint64_t length = htole64(padded);
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%-*s", padded, plan->header);
    for (int i = 0; i < plan->arrays.count; i++)
        fwrite(plan->arrays.items[i]->data, 1, xl_array_bytes(plan->arrays.items[i]), file);
    return XL_OK;
}

xl_status xl_save_safetensors(const char *path, const xl_named_array *tensors, int count) {
    xl_arena *arena = xl_arena_new();
    json_t *header = xl_own_json(arena, json_pack("{s{ss}}", "__metadata__", "format", "pt"));
    layout plan = {0};
    size_t offset = 0;
    // Wider types go first, which keeps every tensor aligned.
    for (size_t width = 8; width > 0; width /= 2)
        for (int i = 0; i < count; i++) {
            const xl_array *array = &tensors[i].array;
            if (xl_dtype_bytes(array->dtype) != width)
                continue;
            json_object_set_new(header, tensors[i].name, describe(array, offset));
            XL_PUSH(arena, plan.arrays, array);
            offset += xl_array_bytes(array);
        }
    plan.header = xl_json_text(arena, header);
    const xl_status status = xl_replace_file(path, write_layout, &plan);
    xl_arena_free(arena);
    return status;
}
