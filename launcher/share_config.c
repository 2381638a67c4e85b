// From the command line to the same experiment on every rank.
#include "launcher/share_config.h"

#include <libgen.h>
#include <stdlib.h>

#include "collectives/world.h"
#include "core/disclose.h"
#include "core/log.h"
#include "core/secrets.h"
#include "core/yaml_io.h"
#include "launcher/compose.h"
#include "worker/run/job_record.h"

xl_status xl_compose_command(const xl_invocation *invocation, xl_point *point, xl_node **config) {
    if (!invocation->arguments[0])
        return xl_fail(XL_BAD_INPUT, "name a config file; `explaunch help` shows the commands");
    return xl_compose_config(invocation->arena, invocation->arguments, point, config);
}

xl_status xl_pack_config(xl_arena *arena, xl_node *config, xl_bytes *packed) {
    xl_node *both = xl_node_new(arena, XL_SEQUENCE, config->origin);
    XL_PUSH(arena, both->children, config);
    XL_PUSH(arena, both->children, xl_list_secrets(arena));
    return xl_node_pack(arena, both, packed);
}

xl_node *xl_unpack_config(xl_arena *arena, xl_bytes packed) {
    const xl_node *both = xl_node_unpack(arena, packed);
    const xl_node *secrets = both->children.items[1];
    for (int i = 0; i < secrets->children.count; i++)
        xl_keep_secret(secrets->children.items[i]->key, secrets->children.items[i]->text);
    return both->children.items[0];
}

static xl_status refuse_open_values(const xl_point *point) {
    if (point->picks.count == 0)
        return XL_OK;
    const xl_dimension *first = &point->picks.items[0].dimension;
    return xl_fail_at(first->origin, first->path,
                      "%.200s is open: add %s=VALUE to the command, or search with `explaunch "
                      "sweep`%s",
                      first->text, first->path,
                      point->picks.count > 1 ? "; `explaunch space` lists the other open values"
                                             : "");
}

static bool reads_environment(const xl_node *node) {
    bool reads = node && node->kind == XL_SCALAR && strstr(node->text, "${oc.env:");
    for (int i = 0; node && i < node->children.count; i++)
        reads |= reads_environment(node->children.items[i]);
    return reads;
}

// Using a run must not take the variables that only its training needed.
static void drop_training_secrets(xl_arena *arena, xl_node *config) {
    static const char *const keys[] = {"logger", "lr_scheduler", "clip_grad", "optimizer"};
    for (int i = 0; i < XL_COUNT_OF(keys); i++)
        if (reads_environment(xl_node_child(config, keys[i])))
            xl_node_remove(config, keys[i]);
    if (!xl_node_child(config, "optimizer"))
        xl_node_set(arena, config, "optimizer", xl_node_scalar(arena, "SGD", config->origin));
}

// In a folder that has moved, or with another value of a variable such as a job's number, a saved
// config would start again from step 0.
static xl_status check_same_folder(xl_arena *arena, const xl_node *config) {
    const char *file = config->origin.source;
    const xl_node *given = xl_node_child(config, "output_dir");
    const char *folder = xl_real_path(arena, dirname(xl_format(arena, "%s", file)));
    if (!given || given->kind != XL_SCALAR || strcmp(given->origin.source, file) != 0 ||
        strcmp(xl_real_path(arena, file), xl_format(arena, "%s/config.yaml", folder)) != 0 ||
        !xl_file_exists(xl_format(arena, "%s/run.json", folder)) ||
        strcmp(xl_real_path(arena, given->text), folder) == 0)
        return XL_OK;
    return xl_fail_at(
        given->origin, "output_dir", "%s no longer leads to this run's folder: %sadd output_dir=%s",
        given->disclosed ?: given->text,
        given->disclosed ? "set the variable as it was, or " : "to go on here, ", folder);
}

xl_status xl_recall_job(const xl_invocation *invocation, bool is_sweep, int *configs) {
    XL_TRY(xl_open_job_record(invocation->arena, invocation->arguments, is_sweep, configs));
    xl_node *current = NULL;
    if (*configs && xl_compose_command(invocation, &(xl_point){0}, &current) == XL_OK)
        xl_recall_job_credentials(current);
    return XL_OK;
}

xl_status xl_resolve_command(const xl_invocation *invocation, xl_node **config) {
    int recorded = 0;
    if (invocation->may_be_requeued)
        XL_TRY(xl_recall_job(invocation, false, &recorded));
    if (recorded) {
        *config = xl_recorded_config(invocation->arena, 0);
    } else {
        xl_point point = {0};
        XL_TRY(xl_compose_command(invocation, &point, config));
        XL_TRY(refuse_open_values(&point));
        xl_add_job_config(*config, NULL);
    }
    if (!invocation->uses_saved_run) {
        XL_TRY(xl_interpolate(invocation->arena, *config));
        return check_same_folder(invocation->arena, *config);
    }
    drop_training_secrets(invocation->arena, *config);
    return xl_interpolate_for_inference(invocation->arena, *config);
}

static xl_status check_same_plugins(xl_arena *arena, const xl_experiment *experiment) {
    const uint64_t mine = experiment->plugins.fingerprint;
    uint64_t *all = NULL;
    XL_TRY(xl_world_gather(arena, &mine, sizeof mine, (void **)&all));
    for (int rank = 1; rank < xl_world()->size; rank++)
        if (all[rank] != all[0])
            return xl_world_fail_together(xl_fail_option(
                experiment, "plugins",
                "rank %d loads other libraries than rank 0: give every host the same files", rank));
    return XL_OK;
}

xl_status xl_accept_experiment(xl_arena *arena, const xl_node *config,
                               const xl_experiment **experiment) {
    XL_TRY(xl_world_agree(xl_configure_experiment(arena, config, experiment)));
    xl_log_set_level((xl_log_level)(*experiment)->logging, (*experiment)->ignore_warnings);
    return (*experiment)->plugins.paths.count ? check_same_plugins(arena, *experiment) : XL_OK;
}

static xl_status resolve_and_pack(const xl_invocation *invocation, xl_bytes *packed) {
    xl_node *config = NULL;
    XL_TRY(xl_resolve_command(invocation, &config));
    return xl_pack_config(invocation->arena, config, packed);
}

xl_status xl_share_experiment(const xl_invocation *invocation, const xl_experiment **experiment) {
    xl_arena *arena = invocation->arena;
    xl_bytes packed = {0};
    XL_TRY(xl_world_agree(xl_world()->rank == 0 ? resolve_and_pack(invocation, &packed) : XL_OK));
    XL_TRY(xl_world_broadcast(arena, &packed));
    return xl_accept_experiment(arena, xl_unpack_config(arena, packed), experiment);
}

static void log_origins(xl_arena *arena, const xl_node *node, const char *path) {
    for (int i = 0; i < node->children.count; i++) {
        const xl_node *child = node->children.items[i];
        const xl_origin origin = child->origin;
        const char *key = xl_join_path(
            arena, path, node->kind == XL_MAPPING ? child->key : xl_format(arena, "%d", i));
        if (strcmp(origin.source, node->origin.source) != 0)
            xl_debug("%s comes from %s%s", key, origin.source,
                     origin.line ? xl_format(arena, ":%d", origin.line) : "");
        log_origins(arena, child, key);
    }
}

static void print_config(xl_arena *arena, const xl_experiment *experiment) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;
    const xl_status status = xl_write_yaml(stream, xl_disclose(arena, &experiment->object));
    fclose(stream);
    xl_log_set_level(XL_LOG_INFO, experiment->ignore_warnings);
    for (char *rest = text; status == XL_OK && rest && *rest;)
        xl_log("%s", strsep(&rest, "\n"));
    xl_log_set_level((xl_log_level)experiment->logging, experiment->ignore_warnings);
    free(text);
}

void xl_log_config(xl_arena *arena, const xl_experiment *experiment) {
    if (experiment->print_config)
        print_config(arena, experiment);
    if (experiment->logging == XL_LOG_DEBUG)
        log_origins(arena, experiment->object.node, "");
}
