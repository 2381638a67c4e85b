// The limits are those of mlflow/utils/validation.py. One entry past them fails a whole request.
#include "worker/loggers/mlflow/batches.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>
#include <xxhash.h>

enum {
    MAX_METRICS = 1000,
    MAX_SETTINGS = 100,
    MAX_REQUEST = 900000, // of 1,000,000 bytes
    MAX_KEY = 250,
    MAX_PARAMETER = 6000,
    MAX_TAG = 5000, // of older servers
    HASH_LENGTH = 7
};

// The bytes of the first `most` characters.
static size_t cut(const char *text, size_t most) {
    size_t bytes = 0;
    for (size_t count = 0; text[bytes]; bytes++)
        if ((text[bytes] & 0xc0) != 0x80 && count++ == most)
            break;
    return bytes;
}

// A key must also be a relative path in its normal form.
static bool is_allowed(const char *key, const char *at, utf8proc_int32_t character) {
    const bool starts_part = at == key || at[-1] == '/';
    if (character == '/')
        return !starts_part && at[1];
    if (character == '.')
        return !starts_part;
    const char kind = *utf8proc_category_string(character);
    return kind == 'L' || kind == 'N' || character == '_' || character == '-' || character == ' ';
}

// A key that has to change gets a hash of itself, so that two never become one.
static const char *valid_key(xl_arena *arena, const char *key) {
    char *valid = xl_alloc(arena, strlen(key) + 1);
    char *end = valid;
    for (const char *at = key; *at;) {
        utf8proc_int32_t character = 0;
        const ssize_t bytes = utf8proc_iterate((const uint8_t *)at, -1, &character);
        end = bytes > 0 && is_allowed(key, at, character) ? mempcpy(end, at, bytes)
                                                          : mempcpy(end, "_", 1);
        at += bytes > 0 ? bytes : 1;
    }
    if (*key && strcmp(valid, key) == 0 && !key[cut(key, MAX_KEY)])
        return key;
    return xl_format(arena, "%.*s-%06x", (int)cut(valid, MAX_KEY - HASH_LENGTH), valid,
                     XXH32(key, strlen(key), 0) >> 8);
}

static xl_status send_entries(xl_arena *arena, xl_mlflow *server, const char *run,
                              const char *field, const json_t *entries, size_t most) {
    for (size_t next = 0; next < json_array_size(entries);) {
        json_t *batch = json_array();
        for (size_t bytes = 0; next < json_array_size(entries) && json_array_size(batch) < most &&
                               bytes < MAX_REQUEST;
             next++) {
            bytes += json_dumpb(json_array_get(entries, next), NULL, 0, JSON_COMPACT) + 1;
            json_array_append(batch, json_array_get(entries, next));
        }
        XL_TRY(xl_mlflow_post(arena, server, "runs/log-batch",
                              json_pack("{ss so}", "run_id", run, field, batch), NULL));
    }
    return XL_OK;
}

xl_status xl_send_mlflow_rows(xl_arena *arena, xl_mlflow *server, const char *run,
                              const xl_row *rows, int count) {
    json_t *entries = xl_own_json(arena, json_array());
    for (const xl_row *row = rows; row < rows + count; row++)
        for (int i = 0; i < row->figures.count; i++) {
            const xl_figure figure = row->figures.items[i];
            json_array_append_new(
                entries,
                json_pack("{ss so sI sI}", "key", valid_key(arena, figure.name), "value",
                          isnan(figure.value) ? json_string("NaN") : json_real(figure.value),
                          "timestamp", (json_int_t)(row->unix_time * 1000), "step",
                          (json_int_t)row->step));
        }
    return send_entries(arena, server, run, "metrics", entries, MAX_METRICS);
}

xl_status xl_send_mlflow_settings(xl_arena *arena, xl_mlflow *server, const char *run,
                                  const char *field, json_t *settings) {
    const size_t longest = strcmp(field, "tags") == 0 ? MAX_TAG : MAX_PARAMETER;
    json_t *entries = xl_own_json(arena, json_array());
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings, key, value) {
        const char *text = xl_tracked_text(arena, value);
        json_array_append_new(entries, json_pack("{ss ss%}", "key", valid_key(arena, key), "value",
                                                 text, cut(text, longest)));
    }
    return send_entries(arena, server, run, field, entries, MAX_SETTINGS);
}
