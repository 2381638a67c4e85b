// The record is a hidden file in the working directory, named after the job and its command line.
#include "worker/run/job_record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/log.h"
#include "core/secrets.h"

static struct {
    xl_arena *arena;
    const char *path;    // NULL outside a job
    json_t *entries;     // each has a `config`, and a trial's also `values`
    json_t *credentials; // from a text as it is recorded to the one that has them
    bool recalled, saved;
} record;

static xl_status read_record(const char *config_path) {
    json_error_t error;
    json_t *saved = xl_own_json(record.arena, json_load_file(record.path, 0, &error));
    if (json_is_object(saved)) // as earlier versions wrote it
        json_array_append_new(record.entries, json_pack("{sO}", "config", saved));
    else
        json_array_extend(record.entries, saved);
    record.recalled = json_array_size(record.entries) > 0;
    for (size_t i = 0; i < json_array_size(record.entries); i++)
        record.recalled &=
            json_is_object(json_object_get(json_array_get(record.entries, i), "config"));
    if (!record.recalled)
        return xl_fail(XL_BAD_INPUT,
                       "%s is damaged (%s); remove that file to go on with %s as it is now",
                       record.path, saved ? "it lacks a config" : error.text, config_path);
    return XL_OK;
}

xl_status xl_open_job_record(xl_arena *arena, char *const *arguments, bool is_sweep, int *count) {
    *count = 0;
    // EXPLAUNCH_JOB is for schedulers under which each launch is a job with a new id.
    const char *chain = getenv("EXPLAUNCH_JOB");
    const char *job = chain && *chain ? chain : getenv("SLURM_JOB_ID");
    if (!job)
        return XL_OK;
    uint64_t hash = is_sweep;
    for (char *const *argument = arguments; *argument; argument++)
        hash = XXH3_64bits_withSeed(*argument, strlen(*argument), hash);
    record.arena = arena;
    record.path = xl_format(arena, ".explaunch-job-%s-%08" PRIx32 ".json", job, (uint32_t)hash);
    record.entries = xl_own_json(arena, json_array());
    record.credentials = xl_own_json(arena, json_object());
    // Slurm's ids come round again, and an interactive job runs one command many times.
    const bool requeued = job == chain || getenv("SLURM_RESTART_COUNT");
    if (requeued && xl_file_exists(record.path))
        XL_TRY(read_record(arguments[0]));
    *count = (int)json_array_size(record.entries);
    return XL_OK;
}

// Without what a URL has before its host, unless a reference gives the password.
static const char *without_credentials(const char *text) {
    const char *scheme = strstr(text, "://");
    if (!scheme)
        return text;
    const char *user = scheme + strlen("://");
    const char *at = user + strcspn(user, "/?#@");
    if (*at != '@' || at[-1] == '}')
        return text;
    return xl_format(record.arena, "%.*s%s", (int)(user - text), text, at + 1);
}

void xl_recall_job_credentials(const xl_node *current) {
    const char *bare = current->kind == XL_SCALAR ? without_credentials(current->text) : NULL;
    if (bare && bare != current->text)
        json_object_set_new_nocheck(record.credentials, bare, json_string_nocheck(current->text));
    for (int i = 0; i < current->children.count; i++)
        xl_recall_job_credentials(current->children.items[i]);
}

// Every scalar stays the text that it was, which xl_node_json does not promise.
static json_t *to_json(const xl_node *node) {
    if (node->kind == XL_NULL)
        return json_null();
    if (node->kind == XL_SCALAR)
        return json_string_nocheck(without_credentials(node->text));
    json_t *copy = node->kind == XL_MAPPING ? json_object() : json_array();
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        if (node->kind == XL_MAPPING)
            json_object_set_new_nocheck(copy, child->key, to_json(child));
        else
            json_array_append_new(copy, to_json(child));
    }
    return copy;
}

static xl_node *from_json(xl_arena *arena, json_t *value) {
    const xl_origin origin = {record.path};
    const char *text = json_string_value(value);
    if (text)
        return xl_node_scalar(
            arena, json_string_value(json_object_get(record.credentials, text)) ?: text, origin);
    const xl_node_kind kind = json_is_array(value) ? XL_SEQUENCE : XL_NULL;
    xl_node *node = xl_node_new(arena, json_is_object(value) ? XL_MAPPING : kind, origin);
    for (size_t i = 0; i < json_array_size(value); i++)
        XL_PUSH(arena, node->children, from_json(arena, json_array_get(value, i)));
    const char *key = NULL;
    json_t *child = NULL;
    json_object_foreach (value, key, child)
        xl_node_set(arena, node, key, from_json(arena, child));
    return node;
}

xl_node *xl_recorded_config(xl_arena *arena, int number) {
    return from_json(arena, json_object_get(json_array_get(record.entries, number), "config"));
}

json_t *xl_recorded_values(int number) {
    return json_object_get(json_array_get(record.entries, number), "values");
}

void xl_add_job_config(const xl_node *config, json_t *values) {
    if (record.path)
        json_array_append_new(record.entries,
                              json_pack("{so sO*}", "config", to_json(config), "values", values));
}

static void set_text(json_t *config, const char *key, const char *text) {
    json_object_set_new(config, key, json_string_nocheck(xl_without_secrets(record.arena, text)));
}

void xl_save_job_record(const char *name, const char *folder, const char *source) {
    if (!record.path || record.saved)
        return;
    record.saved = true;
    if (record.recalled) {
        xl_log("This job was requeued, and keeps the config that it started with: %s", record.path);
        return;
    }
    for (size_t i = 0; i < json_array_size(record.entries); i++) {
        json_t *config = json_object_get(json_array_get(record.entries, i), "config");
        if (!json_is_string(json_object_get(config, "name")))
            set_text(config, "name", name);
        set_text(config, "output_dir", folder);
        set_text(config, "resume", source ? xl_real_path(record.arena, source) : "true");
    }
    if (xl_save_json(record.path, record.entries) != XL_OK)
        xl_warn("%s; if this job is requeued, it will read its config anew", xl_error_message());
}

void xl_remove_job_record(void) {
    if (record.path)
        unlink(record.path);
}
