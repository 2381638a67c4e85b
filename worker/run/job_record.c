// The record is a hidden file in the working directory, named after the job and its command line.
#include "worker/run/job_record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/json.h"
#include "core/log.h"
#include "core/secrets.h"
#include "core/yaml_io.h"

static struct {
    xl_arena *arena;
    const char *path; // NULL outside a job
    json_t *config;   // NULL if it came from the record
} record;

xl_status xl_recall_job_config(xl_arena *arena, char *const *arguments, xl_node **config) {
    // EXPLAUNCH_JOB is for schedulers under which each launch is a job with a new id.
    const char *chain = getenv("EXPLAUNCH_JOB");
    const char *job = chain && *chain ? chain : getenv("SLURM_JOB_ID");
    if (!job)
        return XL_OK;
    uint64_t hash = 0;
    for (char *const *argument = arguments; *argument; argument++)
        hash = XXH3_64bits_withSeed(*argument, strlen(*argument), hash);
    record.arena = arena;
    record.path = xl_format(arena, ".explaunch-job-%s-%08" PRIx32 ".json", job, (uint32_t)hash);
    // Slurm's ids come round again, and an interactive job runs one command many times.
    const bool requeued = job == chain || getenv("SLURM_RESTART_COUNT");
    if (!requeued || !xl_file_exists(record.path))
        return XL_OK;
    xl_bytes text;
    if (xl_read_file(arena, record.path, XL_MAX_CONFIG_BYTES, &text) != XL_OK ||
        xl_parse_yaml(arena, text, (xl_origin){record.path, 1}, config) != XL_OK)
        return xl_fail(XL_BAD_INPUT, "%s; remove that file to go on with %s as it is now",
                       xl_error_message(), arguments[0]);
    return XL_OK;
}

// Every scalar stays the text that it was, which xl_node_json does not promise.
static json_t *verbatim(const xl_node *node) {
    if (node->kind == XL_NULL || node->kind == XL_SCALAR)
        return node->kind == XL_NULL ? json_null() : json_string_nocheck(node->text);
    json_t *copy = node->kind == XL_MAPPING ? json_object() : json_array();
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        if (node->kind == XL_MAPPING)
            json_object_set_new_nocheck(copy, child->key, verbatim(child));
        else
            json_array_append_new(copy, verbatim(child));
    }
    return copy;
}

void xl_copy_job_config(const xl_node *config) {
    if (record.path)
        record.config = xl_own_json(record.arena, verbatim(config));
}

static void set_text(const char *key, const char *text) {
    json_object_set_new(record.config, key,
                        json_string_nocheck(xl_without_secrets(record.arena, text)));
}

void xl_save_job_record(const char *name, const char *folder) {
    if (!record.path)
        return;
    if (!record.config) {
        xl_log("This job was requeued, and keeps the config that it started with: %s", record.path);
        return;
    }
    set_text("name", name);
    set_text("output_dir", folder);
    set_text("resume", "true");
    if (xl_save_json(record.path, record.config) != XL_OK)
        xl_warn("%s; if this job is requeued, it will read its config anew", xl_error_message());
}

void xl_remove_job_record(void) {
    if (record.path)
        unlink(record.path);
}
