// Ownership and output of Jansson values.
#include "core/json.h"

#include "core/files.h"

static void release(void *value) {
    json_decref(value);
}

json_t *xl_own_json(xl_arena *arena, json_t *value) {
    xl_arena_defer(arena, release, value);
    return value;
}

const char *xl_json_text(xl_arena *arena, const json_t *value) {
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY;
    const size_t size = json_dumpb(value, NULL, 0, flags);
    char *text = xl_alloc(arena, size + 1);
    json_dumpb(value, text, size, flags);
    return text;
}

static xl_status write_indented(FILE *file, const void *value) {
    if (json_dumpf(value, file, JSON_INDENT(2)) != 0 && !ferror(file))
        return xl_fail(XL_FAILED, "cannot encode a value as JSON");
    fputc('\n', file);
    return XL_OK;
}

xl_status xl_save_json(const char *path, const json_t *value) {
    return xl_replace_file(path, write_indented, value);
}
